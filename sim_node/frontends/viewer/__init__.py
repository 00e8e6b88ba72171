"""The world in a browser: live, replayed, or as one HTML file. Needs the extra `viewer`."""
