"""Bounds on input, set well above real use, so that a slip is refused before it fills the memory."""

BODIES = 4_000_000
BEAMS = 65_536
READINGS = 1_000_000_000
PIXELS = 400_000_000
POLYGON_CORNERS = 64
TEXT_BYTES = 64 * 2**20
VALUES_FROM_ALIASES = 2_000_000
NESTING = 64
METRES = 1e7
SPEED = 1000.0
