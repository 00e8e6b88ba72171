"""Plug-ins for what a robot does besides driving."""
