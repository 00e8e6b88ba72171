"""Plug-ins that may see and change everything."""
