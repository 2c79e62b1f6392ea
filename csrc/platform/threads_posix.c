#define _GNU_SOURCE // for affinities
#include "platform/threads.h"

#ifndef _WIN32
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROOM_FOR_THREAD_LOCALS = 4096, NANOSECONDS_BETWEEN_TRIES = 10000000 };

// Not inlined, or the address could be taken before the wait below.
__attribute__((noinline)) static void use_thread_locals(void) {
  static _Thread_local volatile bool used;
  if (!used)
    used = true;
}

// A library's thread-local variables are allocated at a thread's first use of one, and the C
// library ends the process if that fails. Nothing waits for a worker, so it can wait for memory.
static void allocate_thread_locals(void) {
  void *volatile room;
  while (!(room = malloc(ROOM_FOR_THREAD_LOCALS)))
    nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_BETWEEN_TRIES}, NULL);
  free(room);
  use_thread_locals();
}

static void *enter(void *argument) {
  pc_thread *self = argument;
  allocate_thread_locals();
  self->main(self);
  return NULL;
}

bool pc_start_thread(pc_thread *thread) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const bool started = pthread_create(&thread->handle, NULL, enter, thread) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (started)
    pthread_detach(thread->handle);
  return started;
}

int pc_place_threads(const pc_thread *threads, int count, int placed) {
#ifdef __linux__
  static cpu_set_t last;
  cpu_set_t cpus, of_main;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) // there are more than a set holds
    return CPU_SETSIZE;
  if (sched_getaffinity(getpid(), sizeof of_main, &of_main) == 0)
    CPU_OR(&cpus, &cpus, &of_main);
  for (int index = CPU_EQUAL(&cpus, &last) ? placed : 0; index < count; index++)
    pthread_setaffinity_np(threads[index].handle, sizeof cpus, &cpus);
  last = cpus;
  return CPU_COUNT(&cpus);
#else
  (void)threads, (void)count, (void)placed;
  return (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

void pc_init_bell(pc_bell *bell) {
  pthread_mutex_init(&bell->lock, NULL);
  pthread_cond_init(&bell->changed, NULL);
  bell->rung = false;
}

void pc_await_bell(pc_bell *bell) {
  pthread_mutex_lock(&bell->lock);
  while (!bell->rung)
    pthread_cond_wait(&bell->changed, &bell->lock);
  bell->rung = false;
  pthread_mutex_unlock(&bell->lock);
}

void pc_ring_bell(pc_bell *bell) {
  pthread_mutex_lock(&bell->lock);
  bell->rung = true;
  pthread_mutex_unlock(&bell->lock);
  pthread_cond_signal(&bell->changed);
}

void pc_yield(void) { sched_yield(); }

int64_t pc_nanoseconds(void) {
#ifdef __APPLE__
  return clock_gettime_nsec_np(CLOCK_UPTIME_RAW); // its CLOCK_MONOTONIC counts microseconds
#else
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
#endif
}

void pc_after_fork(void (*forget)(void)) { pthread_atfork(NULL, NULL, forget); }

static void (*_Atomic exit_function)(void *);
static pthread_key_t exit_key;
static bool has_exit_key;

static void create_exit_key(void) {
  has_exit_key = pthread_key_create(&exit_key, exit_function) == 0;
}

void pc_at_thread_exit(void (*release)(void *), void *value) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  exit_function = release;
  pthread_once(&once, create_exit_key);
  if (has_exit_key)
    pthread_setspecific(exit_key, value);
}
#endif
