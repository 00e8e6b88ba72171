"""Readings that need no rays, and the errors of those that do."""
