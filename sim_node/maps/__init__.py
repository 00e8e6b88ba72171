"""One reader per map format, all giving one Map."""
