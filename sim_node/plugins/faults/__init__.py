"""Plug-ins that make robots fail on a schedule."""
