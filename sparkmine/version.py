"""The version, here so that it is known in a zip of the package that was never installed."""

__version__ = "0.1.0"
