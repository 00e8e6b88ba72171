description: Three rooms for a TurtleBot; 10 x 7 m, an image.
image: flat.png
resolution: 0.05
origin: [-3.0, -2.3, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
