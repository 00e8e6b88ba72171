"""The step, and the Python API around it."""
