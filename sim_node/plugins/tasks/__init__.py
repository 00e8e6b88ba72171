"""Plug-ins that give robots somewhere to go. A scenario lists them among the sensors, since they are read alike."""
