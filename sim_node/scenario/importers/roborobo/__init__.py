"""Reads Roborobo's .properties files as scenarios."""
