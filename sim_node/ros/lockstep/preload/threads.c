// Starting, ending and joining threads.
#include <link.h>
#include <sched.h>

#include "turns.h"

// These wait in ways that we cannot see, or for hardware. Their threads work for one that has the turn, and run freely.
// The middleware is among them for what it does at exit.
static const char *const POOL_LIBRARIES[] = {
    "libgomp",   "libomp",   "libiomp",  "openblas", "libtbb",         "libmkl",        "libcuda",    "libnvidia",
    "libamdhip", "jemalloc", "liblttng", "liburcu",  "libfastrtps.so", "libfastdds.so", "libddsc.so",
};
static struct {
  uintptr_t start, end;
} pools[64];
static atomic_size_t pool_count;
static pthread_key_t ending;

bool is_pool_code(const void *address) {
  for (size_t i = 0; i < pool_count; i++)
    if (pools[i].start <= (uintptr_t)address && (uintptr_t)address < pools[i].end) return true;
  return false;
}

static int note_if_pool(struct dl_phdr_info *library, size_t, void *) {
  for (size_t k = 0; k < COUNT(POOL_LIBRARIES); k++)
    for (int i = 0; i < library->dlpi_phnum && strstr(basename(library->dlpi_name), POOL_LIBRARIES[k]); i++) {
      uintptr_t start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
      if (!(library->dlpi_phdr[i].p_flags & PF_X) || is_pool_code((void *)start) || pool_count == COUNT(pools))
        continue;
      pools[pool_count].start = start;
      pools[pool_count].end = start + library->dlpi_phdr[i].p_memsz;
      pool_count++;
    }
  return 0;
}

void find_pools(void) { dl_iterate_phdr(note_if_pool, NULL); }

// As a key's destructor, it also runs after pthread_exit, and after the destructors of C++'s thread-local objects.
static void end_thread(void *) { end_turn_for_good(); }

__attribute__((constructor)) static void make_ending_key(void) { pthread_key_create(&ending, end_thread); }

typedef struct {
  void *(*function)(void *);
  void *argument;
  thread *self;
} thread_start;

static void *run_thread(void *given) {
  thread_start start = *(thread_start *)given;
  take_first_turn(start.self);
  free(given);
  pthread_setspecific(ending, me);
  return start.function(start.argument);
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *options, void *(*function)(void *), void *argument) {
  ENTER;
  if (is_held) find_pools();
  use_all_cores(me);
  if (!is_held || is_pool_code(function)) return LIBC(pthread_create)(handle, options, function, argument);
  thread *added = add_thread(own_process, child_key());
  thread_start *start = malloc(sizeof *start);
  *start = (thread_start){function, argument, added};
  int error = LIBC(pthread_create)(handle, options, run_thread, start);
  if (error) {
    added->state = ENDED;
    free(start);
  } else {
    added->handle = *handle;
  }
  return error;
}

static thread *living(pthread_t handle) {
  EACH(each, own_process->threads)
    if (each->state != ENDED && each != me && pthread_equal(each->handle, handle)) return each;
  return NULL;
}

static void await_end(pthread_t handle) {
  ENTER;
  if (!is_held || !living(handle)) return;
  begin_wait(living(handle));
  while (living(handle)) sleep_until(NEVER, 0);
}

EXPORT int pthread_join(pthread_t handle, void **result) {
  await_end(handle);
  return LIBC(pthread_join)(handle, result);
}

EXPORT int sched_yield(void) {
  ENTER_UNLESS_POOL;
  if (!is_held) return LIBC(sched_yield)();
  spend(EMPTY_POLL);
  yield_turn();
  return 0;
}
