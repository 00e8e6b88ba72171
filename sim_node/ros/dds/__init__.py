"""Starting rclpy, and what lies under it: domains, discovery and raw subscriptions."""
