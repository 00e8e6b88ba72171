// The steady and the system clock, and sleeps. The system clock reads what the world puts in its stamps.
#include <sys/time.h>

#include "turns.h"

// Programs subtract from a steady clock's reading, as if the machine had been up for a while.
#define UPTIME (1000 * SECOND)

static bool is_date(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

static bool is_simulated(clockid_t clock) {
  return is_date(clock) || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

nanos date(void) { return earliest(table->status.now + table->status.date_offset, table->status.date_limit); }

static nanos reading(clockid_t clock) { return is_date(clock) ? date() : table->status.now + UPTIME; }

struct timespec timespec_of(nanos time) { return (struct timespec){time / SECOND, time % SECOND}; }

nanos deadline_in(const struct timespec *duration) {
  if (!duration || duration->tv_sec > NEVER / SECOND / 2) return NEVER;
  return table->status.now + duration->tv_sec * SECOND + duration->tv_nsec;
}

nanos deadline_at(clockid_t clock, const struct timespec *time) {
  nanos deadline = deadline_in(time);
  return deadline == NEVER ? NEVER : deadline - reading(clock);
}

static struct timespec read_clock(clockid_t clock) {
  spend(CLOCK_READ);
  return timespec_of(reading(clock));
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
  ENTER_UNLESS_POOL;
  if (!is_held || !is_simulated(clock)) return LIBC(clock_gettime)(clock, time);
  *time = read_clock(clock);
  return 0;
}

EXPORT int gettimeofday(struct timeval *restrict time, void *restrict zone) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(gettimeofday)(time, zone);
  struct timespec now = read_clock(CLOCK_REALTIME);
  TIMESPEC_TO_TIMEVAL(time, &now);
  return 0;
}

EXPORT time_t time(time_t *result) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(time)(result);
  time_t seconds = read_clock(CLOCK_REALTIME).tv_sec;
  return result ? *result = seconds : seconds;
}

EXPORT int timespec_get(struct timespec *time, int base) {
  return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, time);
}

// Returns 0 or EINTR.
static int sleep_to(nanos deadline, struct timespec *left) {
  if (deadline <= table->status.now) yield_turn();
  begin_wait(NULL);
  wait_outcome outcome;
  while (!(outcome = sleep_until(deadline, INTERRUPTIBLE))) {}
  if (outcome == TIMED_OUT || deadline <= table->status.now) return 0;
  if (left) *left = timespec_of(deadline - table->status.now);
  return EINTR;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  ENTER_UNLESS_POOL;
  if (!is_held || !is_simulated(clock)) return LIBC(clock_nanosleep)(clock, flags, time, left);
  return flags & TIMER_ABSTIME ? sleep_to(deadline_at(clock, time), NULL) : sleep_to(deadline_in(time), left);
}

EXPORT int nanosleep(const struct timespec *duration, struct timespec *left) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(nanosleep)(duration, left);
  return sleep_to(deadline_in(duration), left) ? failure(EINTR) : 0;
}

EXPORT int usleep(useconds_t microseconds) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(usleep)(microseconds);
  return sleep_to(table->status.now + microseconds * 1000LL, NULL) ? failure(EINTR) : 0;
}

EXPORT unsigned sleep(unsigned seconds) {
  struct timespec left = {0};
  return nanosleep(&(struct timespec){.tv_sec = seconds}, &left) ? left.tv_sec : 0;
}

static void note_signal_timer(bool is_set) {
  ENTER_IF(is_set);
  if (is_held) lapse(own_process, "has a timer that sends a signal, and that runs in real time");
}

EXPORT unsigned alarm(unsigned seconds) {
  note_signal_timer(seconds);
  return LIBC(alarm)(seconds);
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *restrict value, struct itimerval *restrict old) {
  note_signal_timer(value && timerisset(&value->it_value));
  return LIBC(setitimer)(which, value, old);
}

EXPORT int timer_settime(timer_t timer, int flags, const struct itimerspec *value, struct itimerspec *old) {
  note_signal_timer(true);
  return LIBC(timer_settime)(timer, flags, value, old);
}
