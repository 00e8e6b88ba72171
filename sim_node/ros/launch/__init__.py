"""Which processes a launch starts, and how they end."""
