// Linux would wake the next thread on an idle core, which takes several times as long as a switch on the same one.
// So the turn stays on the core that Linux has chosen for the world, and whatever else could notice gets all of them.
#include "turns.h"

void keep_on_this_core(thread *next) {
  int core = sched_getcpu();
  if (next->pinned_to == core + 1) return;
  cpu_set_t here = {0};
  CPU_SET(core, &here);
  if (!sched_setaffinity(next->id, sizeof here, &here)) next->pinned_to = core + 1;
}

void use_all_cores(thread *self) {
  if (self && self->pinned_to && !sched_setaffinity(self->id, sizeof table->cores, &table->cores)) self->pinned_to = 0;
}

EXPORT int sched_getaffinity(pid_t id, size_t bytes, cpu_set_t *cores) {
  use_all_cores(me);
  return LIBC(sched_getaffinity)(id, bytes, cores);
}

EXPORT int pthread_getaffinity_np(pthread_t handle, size_t bytes, cpu_set_t *cores) {
  use_all_cores(me);
  return LIBC(pthread_getaffinity_np)(handle, bytes, cores);
}
