// A timerfd is an eventfd, to which we add its expiries in simulated time.
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "descriptors.h"

typedef struct timer {
  struct timer *next;
  int descriptor;  // -1 once it is closed
  clockid_t clock;
  nanos due, period;
} timer;

static timer *timers;

static timer *timer_of(int descriptor) {
  EACH(each, timers)
    if (each->descriptor == descriptor) return each;
  return NULL;
}

nanos fire_timers(void) {
  nanos next = NEVER, now = table->status.now;
  EACH(each, timers) {
    if (each->descriptor < 0) continue;
    if (each->due <= now) {
      nanos expiries = each->period ? (now - each->due) / each->period + 1 : 1;
      eventfd_write(each->descriptor, expiries);
      each->due = each->period ? each->due + expiries * each->period : NEVER;
    }
    next = earliest(next, each->due);
  }
  return next;
}

EXPORT int timerfd_create(clockid_t clock, int flags) {
  ENTER;
  if (!is_held) return LIBC(timerfd_create)(clock, flags);
  timer *made = timer_of(-1);
  if (!made) {
    made = malloc(sizeof *made);
    *made = (timer){.next = timers, .descriptor = -1};
    timers = made;
  }
  *made = (timer){made->next, eventfd(0, flags), clock, NEVER, 0};
  return made->descriptor;
}

EXPORT int timerfd_gettime(int descriptor, struct itimerspec *value) {
  ENTER_IF(timer_of(descriptor));
  if (!is_held) return LIBC(timerfd_gettime)(descriptor, value);
  fire_timers();
  timer *own = timer_of(descriptor);
  *value =
      (struct itimerspec){timespec_of(own->period), timespec_of(own->due == NEVER ? 0 : own->due - table->status.now)};
  return 0;
}

EXPORT int timerfd_settime(int descriptor, int flags, const struct itimerspec *value, struct itimerspec *old) {
  if (old && timer_of(descriptor)) timerfd_gettime(descriptor, old);
  ENTER_IF(timer_of(descriptor));
  if (!is_held) return LIBC(timerfd_settime)(descriptor, flags, value, old);
  if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0)) eventfd_read(descriptor, &(eventfd_t){0});
  timer *own = timer_of(descriptor);
  const struct timespec *first = &value->it_value;
  own->period = deadline_in(&value->it_interval) - table->status.now;
  own->due = !first->tv_sec && !first->tv_nsec ? NEVER
             : flags & TFD_TIMER_ABSTIME       ? deadline_at(own->clock, first)
                                               : deadline_in(first);
  return 0;
}

EXPORT int close(int descriptor) {
  timer *own = timer_of(descriptor);
  if (own) own->descriptor = -1;
  return LIBC(close)(descriptor);
}
