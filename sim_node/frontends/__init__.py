"""Ways to see and steer a world without ROS."""
