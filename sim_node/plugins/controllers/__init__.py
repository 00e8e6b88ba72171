"""Plug-ins that turn readings into commands."""
