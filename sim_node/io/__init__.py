"""Files, YAML, JSON and archives."""
