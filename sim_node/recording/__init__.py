"""Recordings: writing them, reading them, playing them back and running them again."""
