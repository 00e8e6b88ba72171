"""Plug-ins that turn the world into readings."""
