// A node with use_sim_time reads the system clock, which is simulated and does not go in steps as /clock does.
#include "endpoints.h"

static THREAD_LOCAL endpoint *last_taken;

void note_taken(endpoint *subscription) { last_taken = subscription; }

EXPORT int rcl_enable_ros_time_override(void *clock) {
  return me && !table->status.follows_clock ? RMW_OK : ROS(rcl_enable_ros_time_override)(clock);
}

EXPORT int rcl_set_ros_time_override(void *clock, nanos time) {
  bool follows_clock = false;
  {
    ENTER;
    if (is_held) follows_clock = table->status.follows_clock;
    // That subscription serves only to set clocks, so it need not wake its node again.
    if (is_held && last_taken && !strcmp(last_taken->topic->name, "/clock")) last_taken->is_muted = true;
  }
  int error = ROS(rcl_set_ros_time_override)(clock, time);
  return error ?: follows_clock ? ROS(rcl_enable_ros_time_override)(clock) : RMW_OK;
}
