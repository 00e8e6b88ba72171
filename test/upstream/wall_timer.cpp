// A wall timer, a loop on spin_some, a future and std::random_device, as C++ nodes have them.
#include <future>
#include <geometry_msgs/msg/twist.hpp>
#include <nav_msgs/msg/odometry.hpp>
#include <random>
#include <rclcpp/rclcpp.hpp>
#include <sensor_msgs/msg/laser_scan.hpp>

using namespace std::chrono_literals;

int main(int argc, char **argv) {
  rclcpp::init(argc, argv);
  auto driver = rclcpp::Node::make_shared("driver"), listener = rclcpp::Node::make_shared("listener");
  auto commands = driver->create_publisher<geometry_msgs::msg::Twist>("cmd_vel", 10);
  std::mt19937 random{std::random_device{}()};
  double heard = 0;
  int ticks = 0, scans = 0;
  auto timer = driver->create_wall_timer(100ms, [&] {
    geometry_msgs::msg::Twist command;
    command.linear.x = ++ticks <= 20 ? 0.2 : 0;
    command.angular.z = std::async([&] { return random() % 100 / 200.0; }).get() + std::sin(heard) / 4;
    commands->publish(command);
    RCLCPP_INFO(driver->get_logger(), "turning at %.9f after %d scans", command.angular.z, scans);
  });
  auto scan = listener->create_subscription<sensor_msgs::msg::LaserScan>("scan", 1, [&](sensor_msgs::msg::LaserScan) {
    heard = 2 * heard + ++scans;
  });
  auto odometry = listener->create_subscription<nav_msgs::msg::Odometry>(
      "odom", 50, [&](nav_msgs::msg::Odometry message) { heard = heard / 2 + message.pose.pose.position.x; });
  rclcpp::executors::MultiThreadedExecutor executor({}, 3);
  executor.add_node(driver);
  std::thread spinning([&] { executor.spin(); });
  for (rclcpp::WallRate rate(5); rclcpp::ok(); rate.sleep()) rclcpp::spin_some(listener);
  spinning.join();
}
