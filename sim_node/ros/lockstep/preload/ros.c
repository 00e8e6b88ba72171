// Finds ROS's own functions, and lets the middleware start and stop in real time.
#include "ros.h"

static bool is_ours(void *function) {
  Dl_info its, ours;
  return dladdr(function, &its) && dladdr(is_ours, &ours) && its.dli_fbase == ours.dli_fbase;
}

void *ros_symbol(const char *name) {
  void *found = dlsym(RTLD_DEFAULT, name);
  if (found && is_ours(found)) found = dlsym(RTLD_NEXT, name);
  // Python loads its libraries privately, where neither of those looks.
  const char *libraries[] = {"librcl.so", "librclcpp.so"};
  for (size_t i = 0; !found && i < COUNT(libraries); i++) {
    void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
    found = library ? dlsym(library, name) : NULL;
  }
  return found;
}

ros_allocator default_allocator(void) { return ROS_FUNCTION(ros_allocator, rcutils_get_default_allocator, void)(); }

nanos limit_of(rmw_time duration) {
  if (duration.seconds > NEVER / SECOND / 2) return NEVER;
  return (nanos)(duration.seconds * SECOND + duration.nanoseconds) ?: NEVER;
}

// The threads that these start are free.
EXPORT int rmw_init(const void *options, void *context) {
  ENTER;
  if (is_held) find_pools();
  return ROS(rmw_init)(options, context);
}

EXPORT int rmw_shutdown(void *context) {
  ENTER;
  return ROS(rmw_shutdown)(context);
}

EXPORT int rmw_context_fini(void *context) {
  ENTER;
  return ROS(rmw_context_fini)(context);
}
