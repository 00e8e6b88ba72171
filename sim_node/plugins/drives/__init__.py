"""Plug-ins that turn commands into motion."""
