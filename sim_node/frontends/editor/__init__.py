"""`sim edit`: a map's text beside its picture, in a browser."""
