"""The ROS 2 front end. Nothing else imports rclpy."""
