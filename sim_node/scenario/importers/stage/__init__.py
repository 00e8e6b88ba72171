"""Reads Stage's world files."""
