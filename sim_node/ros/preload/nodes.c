// Gives a node ROS arguments without touching its command line, and reports which timers it makes.
//
// SIM_ROS_ARGS holds the arguments, separated by spaces. SIM_TIMER_REPORTS names a file that gets lines of
// "PID KIND PERIOD_NS". The types are rcl's, as far as we read them, and are the same from Humble on.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { void *parts[5]; } allocator_t;
typedef struct { bool on_clock_change; int64_t min_forward, min_backward; } jump_threshold_t;
enum { ROS_TIME = 1, MAX_EXTRA_ARGUMENTS = 32 };

static void *rcl(const char *name) {
  // Python loads rcl privately, where RTLD_NEXT does not look.
  return dlsym(dlopen("librcl.so", RTLD_LAZY | RTLD_NOLOAD) ?: RTLD_NEXT, name);
}

static void report(const char *kind, int64_t period) {
  const char *path = getenv("SIM_TIMER_REPORTS");
  int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file >= 0) {
    dprintf(file, "%d %s %lld\n", getpid(), kind, (long long)period);
    close(file);
  }
}

int rcl_init(int argc, const char *const *argv, const void *options, void *context) {
  const char *all[argc + MAX_EXTRA_ARGUMENTS + 1];
  char *extra = strdup(getenv("SIM_ROS_ARGS") ?: ""), *rest = NULL;
  int count = 0;
  for (; count < argc; count++) all[count] = argv[count];
  if (!count && *extra) all[count++] = "node";
  for (char *word = strtok_r(extra, " ", &rest); word && count < argc + MAX_EXTRA_ARGUMENTS;
       word = strtok_r(NULL, " ", &rest))
    all[count++] = word;
  int result = ((typeof(rcl_init) *)rcl("rcl_init"))(count, count ? all : NULL, options, context);
  free(extra);
  report("started", 0);
  return result;
}

static void report_timer(const int *clock_type, int64_t period) {
  // Some programs make a timer for every request.
  static __thread int64_t last[2] = {-1, -1};
  bool is_simulated = clock_type && *clock_type == ROS_TIME;
  if (last[is_simulated] != period) report(is_simulated ? "timer" : "wall_timer", period);
  last[is_simulated] = period;
}

// A timer asks to hear of its clock's jumps, which must not be taken for a sleep.
static __thread bool is_making_timer;

// Humble's.
int rcl_timer_init(void *timer, int *clock, void *context, int64_t period, void *callback, allocator_t allocator) {
  report_timer(clock, period);
  is_making_timer = true;
  int result = ((typeof(rcl_timer_init) *)rcl("rcl_timer_init"))(timer, clock, context, period, callback, allocator);
  is_making_timer = false;
  return result;
}

int rcl_timer_init2(void *timer, int *clock, void *context, int64_t period, void *callback, allocator_t allocator,
                    bool autostart) {
  report_timer(clock, period);
  is_making_timer = true;
  int result = ((typeof(rcl_timer_init2) *)rcl("rcl_timer_init2"))(timer, clock, context, period, callback, allocator,
                                                                   autostart);
  is_making_timer = false;
  return result;
}

int rcl_timer_exchange_period(void *timer, int64_t period, int64_t *old_period) {
  int *clock = NULL;
  if (!((int (*)(void *, int **))rcl("rcl_timer_clock"))(timer, &clock)) report_timer(clock, period);
  return ((typeof(rcl_timer_exchange_period) *)rcl("rcl_timer_exchange_period"))(timer, period, old_period);
}

// Whatever waits for simulated time to pass, such as a sleep on the node's clock, asks to hear of its jumps.
int rcl_clock_add_jump_callback(void *clock, jump_threshold_t threshold, void *callback, void *data) {
  static bool is_reported;
  if (threshold.min_forward > 0 && !is_reported && !is_making_timer) {
    is_reported = true;
    report("timer", 0);
  }
  return ((typeof(rcl_clock_add_jump_callback) *)rcl("rcl_clock_add_jump_callback"))(clock, threshold, callback, data);
}
