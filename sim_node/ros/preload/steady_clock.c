// Makes a process's steady clocks run SIM_CLOCK_SCALE times as fast, and shortens every wait on them to match.
//
// The system clock, which tells the date, is left alone. All processes scale from the clocks' own zero, so they agree.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ({ static typeof(name) *found; found ?: (found = dlsym(RTLD_NEXT, #name)); })

typedef struct timespec moment_t;

// In thousandths, because reading a fraction would depend on the locale.
static long scale(void) {
  static long found;
  return found ?: (found = atol(getenv("SIM_CLOCK_SCALE") ?: "") ?: 1000);
}

static bool is_steady(clockid_t clock) {
  return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_MONOTONIC_COARSE ||
         clock == CLOCK_BOOTTIME;
}

// Rounded up, so that no wait ends early. Times that stand for "never" stay as they are.
static moment_t times(moment_t time, long numerator, long denominator) {
  if (time.tv_sec < 0 || time.tv_sec > 1L << 40 || time.tv_nsec < 0 || time.tv_nsec >= 1000000000) return time;
  __int128 nanoseconds = (((__int128)time.tv_sec * 1000000000 + time.tv_nsec) * numerator + denominator - 1) / denominator;
  return (moment_t){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static moment_t scaled(moment_t time) { return times(time, scale(), 1000); }

#define UNSCALED(time) ((time) ? (moment_t[]){times(*(time), 1000, scale())} : NULL)
#define ON_CLOCK(clock, time) (is_steady(clock) ? UNSCALED(time) : (time))

static int unscaled_milliseconds(int wait) { return wait > 0 ? (wait * 1000L + scale() - 1) / scale() : wait; }

int clock_gettime(clockid_t clock, moment_t *time) {
  int result = REAL(clock_gettime)(clock, time);
  if (!result && is_steady(clock)) *time = scaled(*time);
  return result;
}

int nanosleep(const moment_t *wait, moment_t *left) {
  int result = REAL(nanosleep)(UNSCALED(wait), left);
  if (result && left) *left = scaled(*left);
  return result;
}

int clock_nanosleep(clockid_t clock, int flags, const moment_t *time, moment_t *left) {
  bool is_relative = !(flags & TIMER_ABSTIME);
  int result = REAL(clock_nanosleep)(clock, flags, is_relative ? UNSCALED(time) : ON_CLOCK(clock, time), left);
  if (result && left && is_relative) *left = scaled(*left);
  return result;
}

int usleep(useconds_t wait) { return nanosleep(&(moment_t){wait / 1000000, wait % 1000000 * 1000}, NULL); }

unsigned sleep(unsigned wait) {
  moment_t left = {0};
  return nanosleep(&(moment_t){wait, 0}, &left) ? left.tv_sec : 0;
}

int poll(struct pollfd *files, nfds_t count, int wait) { return REAL(poll)(files, count, unscaled_milliseconds(wait)); }

int ppoll(struct pollfd *files, nfds_t count, const moment_t *wait, const sigset_t *mask) {
  return REAL(ppoll)(files, count, UNSCALED(wait), mask);
}

int epoll_wait(int file, struct epoll_event *events, int count, int wait) {
  return REAL(epoll_wait)(file, events, count, unscaled_milliseconds(wait));
}

int pselect(int count, fd_set *in, fd_set *out, fd_set *odd, const moment_t *wait, const sigset_t *mask) {
  return REAL(pselect)(count, in, out, odd, UNSCALED(wait), mask);
}

int select(int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *wait) {
  return pselect(count, in, out, odd, wait ? &(moment_t){wait->tv_sec, wait->tv_usec * 1000} : NULL, NULL);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const moment_t *end) {
  return REAL(pthread_cond_clockwait)(condition, mutex, clock, ON_CLOCK(clock, end));
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const moment_t *end) {
  // The condition keeps its clock to itself, so the deadline must tell: it is nearer to that clock's time.
  moment_t steady, date;
  clock_gettime(CLOCK_MONOTONIC, &steady);
  clock_gettime(CLOCK_REALTIME, &date);
  bool on_steady = labs(end->tv_sec - steady.tv_sec) < labs(end->tv_sec - date.tv_sec);
  return pthread_cond_clockwait(condition, mutex, on_steady ? CLOCK_MONOTONIC : CLOCK_REALTIME, end);
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const moment_t *end) {
  return REAL(pthread_mutex_clocklock)(mutex, clock, ON_CLOCK(clock, end));
}

int sem_clockwait(sem_t *semaphore, clockid_t clock, const moment_t *end) {
  return REAL(sem_clockwait)(semaphore, clock, ON_CLOCK(clock, end));
}

// std::future waits on a futex by itself.
long syscall(long number, ...) {
  long words[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++) words[index] = va_arg(list, long);
  va_end(list);
  moment_t end;
  int operation = (int)words[1] & FUTEX_CMD_MASK;
  bool is_steady_wait = operation == FUTEX_WAIT || (operation == FUTEX_WAIT_BITSET && !(words[1] & FUTEX_CLOCK_REALTIME));
  if (number == SYS_futex && is_steady_wait && words[3]) {
    end = times(*(moment_t *)words[3], 1000, scale());
    words[3] = (long)&end;
  }
  return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
