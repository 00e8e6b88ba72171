// Waits in each way that C has, and prints the milliseconds of its steady clock after each.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct timespec start;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;

static void lap(const char *name) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  printf("%s %ld\n", name, ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec) / 1000000);
  fflush(stdout);
  start = now;
}

static struct timespec *in_100_ms(clockid_t clock) {
  static struct timespec then;
  clock_gettime(clock, &then);
  then.tv_sec += (then.tv_nsec += 100000000) / 1000000000;
  then.tv_nsec %= 1000000000;
  return &then;
}

static void *hold_each_for_100_ms(void *unused) {
  pthread_rwlock_wrlock(&shared);
  pthread_mutex_lock(&mutex);
  pthread_barrier_wait(&barrier);
  usleep(100000);
  pthread_rwlock_unlock(&shared);
  usleep(100000);
  pthread_mutex_unlock(&mutex);
  usleep(100000);
  sem_post(&semaphore);
  usleep(100000);
  pthread_barrier_wait(&barrier);
  usleep(100000);
  return unused;
}

int main(void) {
  clock_gettime(CLOCK_MONOTONIC, &start);
  poll(NULL, 0, 100), lap("poll");
  select(0, NULL, NULL, NULL, &(struct timeval){0, 100000}), lap("select");

  int timer = timerfd_create(CLOCK_MONOTONIC, 0), set = epoll_create1(0);
  uint64_t expiries = 0;
  timerfd_settime(timer, 0, &(struct itimerspec){{0, 100000000}, {0, 100000000}}, NULL);
  if (read(timer, &expiries, sizeof expiries) > 0 && expiries == 1) lap("timerfd");
  epoll_ctl(set, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN});
  if (epoll_wait(set, &(struct epoll_event){0}, 1, -1) == 1) lap("epoll");

  pthread_t other;
  sem_init(&semaphore, 0, 0);
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&other, NULL, hold_each_for_100_ms, NULL);
  pthread_barrier_wait(&barrier);
  pthread_rwlock_rdlock(&shared), lap("rwlock");
  pthread_mutex_lock(&mutex), lap("mutex");
  sem_wait(&semaphore), lap("semaphore");
  pthread_barrier_wait(&barrier), lap("barrier");
  pthread_join(other, NULL), lap("join");
  pthread_cond_timedwait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &mutex, in_100_ms(CLOCK_REALTIME)), lap("condition");
  sem_timedwait(&semaphore, in_100_ms(CLOCK_REALTIME)), lap("timed_semaphore");

  if (!fork()) execlp("sleep", "sleep", "0.1", NULL);
  wait(NULL), lap("exec");
  if (!system("sleep 0.1 | cat")) lap("system");

  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4)
  for (long i = 0; i < 10000000; i++) sum += i % 3;
  if (sum == 9999999) usleep(100000), lap("openmp");
}
