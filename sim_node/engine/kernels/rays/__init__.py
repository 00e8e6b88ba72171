"""Ray casting: planar fans for lidars and rangers, and grids of rays for images."""
