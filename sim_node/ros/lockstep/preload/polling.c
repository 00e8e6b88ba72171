// poll, select and epoll, on which event loops such as asyncio's wait.
#include <sys/epoll.h>
#include <sys/select.h>

#include "descriptors.h"

// An answer that was asked for, or that a callback waits for, comes in no simulated time.
static bool holds_the_world(const struct pollfd *wanted, nfds_t count) {
  if (!me->has_asked_outside && !me->is_in_callback) return false;
  for (nfds_t i = 0; i < count; i++)
    if (kind_of(wanted[i].fd) != OUTSIDE) return false;
  return count;
}

int poll_until(struct pollfd *wanted, nfds_t count, nanos deadline, const sigset_t *mask) {
  int ready;
  if (deadline > table->status.now && holds_the_world(wanted, count)) {
    struct timespec patience = timespec_of(deadline - table->status.now);
    ready = OUTSIDE_LIBRARY(LIBC(ppoll)(wanted, count, deadline == NEVER ? NULL : &patience, mask));
    if (ready) return ready;
  }
  begin_wait(NULL);
  for (;;) {
    nanos next_timer = fire_timers();
    if ((ready = LIBC(ppoll)(wanted, count, &(struct timespec){0}, mask))) return ready;
    wait_outcome outcome = sleep_until(earliest(deadline, next_timer), INTERRUPTIBLE | POLLING);
    if (outcome) return outcome == TIMED_OUT ? 0 : failure(EINTR);
  }
}

static nanos in_milliseconds(int timeout) {
  return timeout < 0 ? NEVER : table->status.now + timeout * (SECOND / 1000);
}

EXPORT int ppoll(struct pollfd *wanted, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
  ENTER_UNLESS_POOL;
  return is_held ? poll_until(wanted, count, deadline_in(timeout), mask) : LIBC(ppoll)(wanted, count, timeout, mask);
}

EXPORT int poll(struct pollfd *wanted, nfds_t count, int timeout) {
  ENTER_UNLESS_POOL;
  return is_held ? poll_until(wanted, count, in_milliseconds(timeout), NULL) : LIBC(poll)(wanted, count, timeout);
}

// What _FORTIFY_SOURCE makes of poll.
EXPORT int __poll_chk(struct pollfd *wanted, nfds_t count, int timeout, size_t) { return poll(wanted, count, timeout); }

EXPORT int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *timeout,
                   const sigset_t *mask) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(pselect)(count, reads, writes, errors, timeout, mask);
  fd_set *sets[] = {reads, writes, errors};
  const short events[] = {POLLIN, POLLOUT, POLLPRI};
  struct pollfd wanted[COUNT(sets) * count + 1];
  nfds_t used = 0;
  for (size_t k = 0; k < COUNT(sets); k++)
    for (int descriptor = 0; sets[k] && descriptor < count; descriptor++)
      if (FD_ISSET(descriptor, sets[k])) wanted[used++] = (struct pollfd){.fd = descriptor, .events = events[k]};
  if (poll_until(wanted, used, deadline_in(timeout), mask) < 0) return -1;
  return LIBC(pselect)(count, reads, writes, errors, &(struct timespec){0}, mask);
}

EXPORT int select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout) {
  if (!me) return LIBC(select)(count, reads, writes, errors, timeout);
  struct timespec duration = {timeout ? timeout->tv_sec : 0, timeout ? timeout->tv_usec * 1000 : 0};
  return pselect(count, reads, writes, errors, timeout ? &duration : NULL, NULL);
}

EXPORT int epoll_pwait(int set, struct epoll_event *events, int most, int timeout, const sigset_t *mask) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(epoll_pwait)(set, events, most, timeout, mask);
  int ready = poll_until(&(struct pollfd){.fd = set, .events = POLLIN}, 1, in_milliseconds(timeout), mask);
  return ready > 0 ? LIBC(epoll_pwait)(set, events, most, 0, mask) : ready;
}

EXPORT int epoll_wait(int set, struct epoll_event *events, int most, int timeout) {
  return epoll_pwait(set, events, most, timeout, NULL);
}
