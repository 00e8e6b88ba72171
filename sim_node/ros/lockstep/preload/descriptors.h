#pragma once
#include <poll.h>
#include <sys/stat.h>

#include "turns.h"

typedef enum {
  PLAIN,    // a file, which never makes a thread wait for another
  CHANCE,   // /dev/random or /dev/urandom
  INSIDE,   // its other end is in a process that takes turns
  OUTSIDE,  // a terminal, a device, or a socket or pipe to some other program
} descriptor_kind;

descriptor_kind kind_of(int descriptor);
bool is_own_pipe(const struct stat *about);
void expect_unblocking(void);
// As ppoll, up to a deadline in simulated time.
int poll_until(struct pollfd *wanted, nfds_t count, nanos deadline, const sigset_t *mask);
// Makes the timerfds that are due readable, and returns when the next one is.
nanos fire_timers(void);
size_t fill_with_chance(void *buffer, size_t bytes);
