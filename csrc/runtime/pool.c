#define _GNU_SOURCE // for affinities
#include "runtime/pool.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "runtime/scratch.h"

// Spinning for about one wake-up bounds the waste, whether or not more work comes.
static const int64_t SPIN_NANOSECONDS = 50000;
// Asking for the affinity takes system calls, which only a loop of short runs would notice.
static const int64_t AFFINITY_NANOSECONDS = 100000;
static const double LEAST_NANOSECONDS_PER_THREAD = 10000;

typedef struct {
  _Alignas(PC_ALIGNMENT) pthread_mutex_t mutex;
  pthread_cond_t wake;
  atomic_bool asleep;
  pthread_t thread;
  pc_arena scratch;
} worker;

// One word says who may help and which tasks are left, so one exchange claims a task.
typedef struct {
  uint64_t first : 26, stop : 26, helpers : 12;
} tickets;

static struct {
  _Alignas(PC_ALIGNMENT) _Atomic tickets open;
  _Atomic int64_t unfinished;
  atomic_bool lacked_extra; // a worker's task did, which the caller must learn
  pc_task *task;
  void *context;
  fenv_t environment;
  _Alignas(PC_ALIGNMENT) atomic_bool busy;
  int started;
  int placed; // how many workers have the affinity `cpus`
  cpu_set_t cpus;
  int64_t cpus_seen; // when
} pool;

static worker workers[PC_MAX_THREADS - 1];
static atomic_int thread_limit = 1;

int pycompute_get_num_threads(void) { return thread_limit; }

void pycompute_set_num_threads(int threads) { thread_limit = pc_clamp(threads, 1, PC_MAX_THREADS); }

int pc_threads_for(double nanoseconds) {
  const int limit = thread_limit;
  const double affordable = nanoseconds / LEAST_NANOSECONDS_PER_THREAD;
  return affordable >= limit ? limit : affordable >= 1 ? (int)affordable : 1;
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

// Thread 0 is the caller.
static bool has_task(tickets open, int thread) {
  return open.first < open.stop && thread <= open.helpers;
}

// Returns -1 when none is left. The caller takes from the front and workers from the back, so
// that a repeated run finds its data in the same core's cache.
static int64_t claim(int thread) {
  tickets open = pool.open, left;
  do {
    if (!has_task(open, thread))
      return -1;
    left = open;
    if (thread == 0)
      left.first++;
    else
      left.stop--;
  } while (!atomic_compare_exchange_weak(&pool.open, &open, left));
  return thread == 0 ? open.first : left.stop;
}

static void await_task(worker *self, int thread) {
  for (const int64_t start = now(); now() - start < SPIN_NANOSECONDS; relax())
    if (has_task(pool.open, thread))
      return;
  pthread_mutex_lock(&self->mutex);
  self->asleep = true;
  if (!has_task(pool.open, thread))
    pthread_cond_wait(&self->wake, &self->mutex);
  self->asleep = false;
  pthread_mutex_unlock(&self->mutex);
}

static void *work(void *argument) {
  worker *self = argument;
  const int thread = (int)(self - workers) + 1;
  for (;;) {
    const int64_t index = claim(thread);
    if (index < 0) {
      await_task(self, thread);
      continue;
    }
    // The caller may flush denormals; its results must not depend on who computed them.
    fesetenv(&pool.environment);
    pool.task(pool.context, index, self->scratch.data);
    if (pc_take_lack_of_extra())
      pool.lacked_extra = true;
    pool.unfinished--;
  }
  return NULL;
}

static void forget_workers(void) {
  pool.open = (tickets){0};
  pool.busy = false;
  // Another thread of the parent may have been resizing one of these.
  for (int index = 0; index <= pool.started && index < PC_MAX_THREADS - 1; index++)
    workers[index].scratch = (pc_arena){0};
  pool.started = pool.placed = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_workers);
}

static bool start_worker(worker *fresh) {
  pthread_mutex_init(&fresh->mutex, NULL);
  pthread_cond_init(&fresh->wake, NULL);
  fresh->asleep = false;
  // Signals belong to the program's own threads.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const bool started = pthread_create(&fresh->thread, NULL, work, fresh) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (started) {
    pthread_detach(fresh->thread);
    pool.started++;
  }
  return started;
}

static int ready_workers(int wanted, int64_t scratch_size) {
  int ready = 0;
  while (ready < wanted && pc_arena_reserve(&workers[ready].scratch, pc_max(scratch_size, 1)) &&
         (ready < pool.started || start_worker(&workers[ready])))
    ready++;
  return ready;
}

// Workers may run wherever the caller or the main thread may, not only where their creator could.
static void place_workers(void) {
  const int64_t time = now();
  if (pool.placed == pool.started && time - pool.cpus_seen < AFFINITY_NANOSECONDS)
    return;
  pool.cpus_seen = time;
  cpu_set_t cpus, of_main;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
    return;
  if (sched_getaffinity(getpid(), sizeof of_main, &of_main) == 0)
    CPU_OR(&cpus, &cpus, &of_main);
  if (!CPU_EQUAL(&cpus, &pool.cpus))
    pool.cpus = cpus, pool.placed = 0;
  for (; pool.placed < pool.started; pool.placed++)
    pthread_setaffinity_np(workers[pool.placed].thread, sizeof cpus, &cpus);
}

static void wake_workers(int count) {
  for (worker *each = workers; each < workers + count; each++)
    if (each->asleep) {
      // Once the mutex is free, the worker has either seen the tasks or begun to wait.
      pthread_mutex_lock(&each->mutex);
      pthread_mutex_unlock(&each->mutex);
      pthread_cond_signal(&each->wake);
    }
}

void pc_pool_run(int threads, int64_t count, pc_task *task, void *context, void *scratch,
                 int64_t scratch_size) {
  if (threads < 2 || count < 2 || count > PC_MAX_TASKS || atomic_exchange(&pool.busy, true)) {
    for (int64_t index = 0; index < count; index++)
      task(context, index, scratch);
    return;
  }
  const int helpers = ready_workers(pc_min(threads, count) - 1, scratch_size);
  place_workers();
  pool.task = task;
  pool.context = context;
  fegetenv(&pool.environment);
  pool.unfinished = count;
  atomic_store_explicit(&pool.lacked_extra, false, memory_order_relaxed);
  pool.open = (tickets){.stop = count, .helpers = helpers};
  wake_workers(helpers);
  for (int64_t index; (index = claim(0)) >= 0; pool.unfinished--)
    task(context, index, scratch);
  for (const int64_t start = now(); pool.unfinished > 0;)
    if (now() - start < SPIN_NANOSECONDS)
      relax();
    else
      sched_yield();
  if (pool.lacked_extra)
    pc_note_lack_of_extra();
  for (int index = 0; index < helpers; index++)
    pc_arena_trim(&workers[index].scratch);
  pool.busy = false;
}

void pc_fork(const pc_job *job, int64_t count, pc_task *task, void *context) {
  char *after_own = (char *)job->scratch + pc_round_up(job->needs->scratch, PC_ALIGNMENT);
  pc_pool_run(job->threads, count, task, context, after_own, job->needs->task_scratch);
}
