"""What is drawn in 3D, and where the camera looks."""
