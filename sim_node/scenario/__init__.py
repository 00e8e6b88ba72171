"""Reads and checks a description, and compiles it into a Model."""
