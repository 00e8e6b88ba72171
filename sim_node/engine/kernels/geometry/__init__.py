"""Arcs, gaps, and the indices by which walls and neighbours are found."""
