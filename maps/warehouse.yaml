description: Ten racks and an open loading dock; 36 x 20 m, an image.
image: warehouse.png
resolution: 0.05
origin: [0.0, 0.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
