"""A small C library that is preloaded into the nodes that we start, and the Python side of it."""
