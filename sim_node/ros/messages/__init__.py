"""ROS 2 messages as CDR bytes, made from arrays without rclpy."""
