// printf and getline do not pass through us, and may block with the turn on a pipe whose other end needs a turn.
// The world sees that in /proc, and sends a signal, whose handler waits properly. The call then goes on.
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "descriptors.h"

#define UNBLOCK (SIGRTMAX - 2)

static void wait_properly(int, siginfo_t *about, void *) {
  int kept = errno, value = about->si_value.sival_int;
  ENTER;
  if (is_held) poll_until(&(struct pollfd){.fd = value / 2, .events = value % 2 ? POLLOUT : POLLIN}, 1, NEVER, NULL);
  errno = kept;
}

void expect_unblocking(void) {
  sigaction(UNBLOCK, &(struct sigaction){.sa_sigaction = wait_properly, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}

EXPORT void sim_unblock_holder(void) {
  const thread *holder = table->holder;
  pid_t id = holder->process->id;
  char path[TEXT_BYTES];
  snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", id, holder->id);
  FILE *state = holder->state == RUNNING && holder->process->has_library ? fopen(path, "re") : NULL;
  if (!state) return;
  int call, descriptor, fields = fscanf(state, "%d %i", &call, &descriptor);
  fclose(state);
  if (fields != 2 || (call != SYS_read && call != SYS_write && call != SYS_writev)) return;
  struct stat about;
  snprintf(path, sizeof path, "/proc/%d/fd/%d", id, descriptor);
  if (stat(path, &about) || !is_own_pipe(&about)) return;
  siginfo_t request = {
      .si_signo = UNBLOCK, .si_code = SI_QUEUE, .si_value.sival_int = 2 * descriptor + (call != SYS_read)};
  LIBC(syscall)(SYS_rt_tgsigqueueinfo, id, holder->id, UNBLOCK, &request);
}
