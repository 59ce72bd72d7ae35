"""What the drop-ins for MLlib's trees, forests and boosting share."""
