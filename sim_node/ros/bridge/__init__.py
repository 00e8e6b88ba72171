"""A controller on a real robot."""
