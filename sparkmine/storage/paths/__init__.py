"""Paths on any file system that Spark can read, with Spark's own settings and credentials."""
