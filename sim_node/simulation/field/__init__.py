"""Building a field and its robots from Python, piece by piece."""
