"""The pointer and the keys, and what they ask of the world."""
