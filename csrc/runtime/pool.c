// A caller posts its job on a board, with a seat for itself and for each worker that it invites.
// A seat has a range of the tasks, so the same rows meet the same core in the next pass. A thread
// that has emptied its range steals from the others, so the caller waits only for running tasks.
#include "runtime/pool.h"

#include <fenv.h>
#include <stdatomic.h>
#include <string.h>

#include "platform/threads.h"
#include "runtime/crowding.h"
#include "runtime/scratch.h"
#include "runtime/task_timer.h"

enum {
  BOARDS = 8,  // further callers at the same time work alone
  FAN_OUT = 4, // how many sleepers a thread wakes before it starts a task
  APART = 128, // bytes between words that different threads write: CPUs fetch lines in pairs
  MOST_POSTED = (1 << 20) - 1, // tasks; more are posted in turns
};

// Spinning for about one wake-up bounds the waste, whether or not more work comes.
static const int64_t SPIN_NANOSECONDS = 50000;
// A worker may wait longer, for as long as it has worked, up to this. That spans the Python between
// two calls.
static const int64_t MOST_EARNED_NANOSECONDS = 500000;
// After waiting this long for a job's last tasks, the time to wake up no longer shows.
static const int64_t YIELD_NANOSECONDS = 1000000;
// Threads beyond the CPUs only take turns, so a job gets one more each time it has lasted this
// long.
static const int64_t CROWDING_NANOSECONDS = 10000000;
// Asking for the affinity takes system calls, which only a loop of short runs would notice.
static const int64_t AFFINITY_NANOSECONDS = 100000;
static const double LEAST_NANOSECONDS_PER_THREAD = 10000;

// Seat 0 is the caller's, and workers from `first_worker` on have the next `helpers`.
typedef struct {
  uint64_t first_worker : 12, helpers : 12, serial : 40;
} invitation;

// It repeats the invitation, so a worker that comes late takes a later job's task only if it has
// the same seat there.
typedef struct {
  uint64_t first_worker : 12, helpers : 12, start : 20, stop : 20;
} task_range;

// A worker may read the plain members only while it holds an unfinished task.
typedef struct {
  _Alignas(APART) _Atomic invitation invited;
  _Alignas(APART) pc_task *task;
  void *context;
  int64_t first_task, posted_at;
  int owners; // the seats that have tasks of their own
  fenv_t environment;
  _Alignas(APART) _Atomic int64_t unfinished;
  atomic_bool lacked_extra; // a worker's task did, which the caller must learn
  atomic_bool caller_sleeps;
  _Alignas(APART) pc_bell finished;
  pc_arena scratch[PC_MAX_THREADS]; // for each seat but the caller's
  struct {
    _Alignas(APART) _Atomic task_range left;
  } seats[PC_MAX_THREADS];
} board;

static board boards[BOARDS];
static pc_thread workers[PC_MAX_THREADS - 1];
static pc_bell bells[PC_MAX_THREADS - 1];

static struct {
  _Alignas(APART) atomic_int started, cpus, boards_used;
  _Alignas(APART) atomic_uint taken_boards; // a bit for each
  atomic_bool is_tended;                    // a caller is starting or placing workers
  _Atomic int64_t placed_at;
  _Alignas(APART) _Atomic uint64_t asleep[PC_MAX_THREADS / 64]; // a bit for each worker
} pool;

static atomic_int thread_limit = 1;

int pycompute_get_num_threads(void) { return thread_limit; }

void pycompute_set_num_threads(int threads) { thread_limit = pc_clamp(threads, 1, PC_MAX_THREADS); }

int pc_threads_for(double nanoseconds) {
  const int limit = thread_limit;
  const double affordable = nanoseconds / LEAST_NANOSECONDS_PER_THREAD;
  return affordable >= limit ? limit : affordable >= 1 ? (int)affordable : 1;
}

int pc_threads_worth_a_halo(int threads) {
  const int most = 2 * pool.cpus; // 0 until workers have started
  return threads <= most || !most || pc_is_timing_tasks() ? threads : most;
}

// Sleeping and waking

// Negative if threads are taking turns. One CPU is kept for a caller that is between two jobs.
static int idle_cpus(void) {
  const int started = pool.started;
  int running = started + pc_max(__builtin_popcount(pool.taken_boards), 1);
  for (int word = 0; word * 64 < started; word++)
    running -= __builtin_popcountll(pool.asleep[word]);
  return pool.cpus - running;
}

// Whether the worker was marked as asleep.
static bool mark_awake(int worker) {
  const uint64_t bit = (uint64_t)1 << worker % 64;
  return atomic_fetch_and(&pool.asleep[worker / 64], ~bit) & bit;
}

// The first from `worker` on, or at least `stop` if none is before that.
static int next_sleeper(int worker, int stop) {
  for (; worker < stop; worker = (worker / 64 + 1) * 64) {
    const uint64_t bits = pool.asleep[worker / 64] >> worker % 64;
    if (bits)
      return worker + __builtin_ctzll(bits);
  }
  return stop;
}

// Wakes a few of those whose tasks are waiting. They do the same, so wake-ups fan out.
static void wake_helpers(board *job, invitation to) {
  const int stop = to.first_worker + to.helpers;
  int worker = next_sleeper(to.first_worker, stop);
  if (worker >= stop)
    return;
  const int64_t extra = (pc_nanoseconds() - job->posted_at) / CROWDING_NANOSECONDS;
  for (int64_t wanted = pc_min(idle_cpus() + extra, FAN_OUT); wanted > 0 && worker < stop;
       worker = next_sleeper(worker + 1, stop)) {
    const task_range left = job->seats[(worker - to.first_worker + 1) % job->owners].left;
    if (left.start < left.stop && mark_awake(worker)) {
      pc_ring_bell(&bells[worker]);
      wanted--;
    }
  }
}

// Running tasks

// Returns -1 when none is left. The owner takes from the front, and thieves from the back.
static int64_t claim(_Atomic task_range *range, invitation to, bool is_own) {
  task_range before = *range, after;
  do {
    if (before.start == before.stop || before.first_worker != to.first_worker ||
        before.helpers != to.helpers)
      return -1;
    after = before;
    if (is_own)
      after.start++;
    else
      after.stop--;
  } while (!atomic_compare_exchange_weak(range, &before, after));
  return is_own ? before.start : after.stop;
}

static void empty_range(board *job, invitation to, int seat, int owner, void *scratch) {
  int64_t done = 0;
  for (int64_t index; (index = claim(&job->seats[owner].left, to, owner == seat)) >= 0; done++) {
    if (seat && !done) {
      // The caller may flush denormals; its results must not depend on who computed them.
      fesetenv(&job->environment);
      scratch = job->scratch[seat].data;
    }
    wake_helpers(job, to);
    job->task(job->context, job->first_task + index, scratch);
  }
  if (!done)
    return;
  if (seat && pc_take_lack_of_extra())
    job->lacked_extra = true;
  if (atomic_fetch_sub(&job->unfinished, done) == done && job->caller_sleeps)
    pc_ring_bell(&job->finished);
}

// Ranges never grow, so one round is enough. Each thread has its own order, neighbours first.
static void take_seat(board *job, invitation to, int seat, void *scratch) {
  const int seats = to.helpers + 1, turns = 2 << (31 - __builtin_clz(seats - 1));
  __builtin_prefetch(&job->task); // which then arrives while the first task is claimed
  for (int turn = 0; turn < turns; turn++)
    if ((seat ^ turn) < seats)
      empty_range(job, to, seat, seat ^ turn, scratch);
}

// Workers

// A board that invites the worker to a job that it has not `seen`, or -1. Updates `seen`.
static int find_job(int worker, invitation *seen) {
  for (int index = 0, used = pool.boards_used; index < used; index++) {
    const invitation to = boards[index].invited;
    if (to.serial != seen[index].serial && worker >= to.first_worker &&
        worker < to.first_worker + to.helpers) {
      seen[index] = to;
      return index;
    }
  }
  return -1;
}

// Another job often follows at once, so the time counts from the end of the `last`.
static int spin_for_job(int worker, invitation *seen, const board *last, int64_t *earned) {
  const int64_t start = pc_nanoseconds();
  int64_t now = start, ended = start;
  int found;
  for (; (found = find_job(worker, seen)) < 0 && now - ended < SPIN_NANOSECONDS + *earned;
       now = pc_nanoseconds()) {
    // Reading the counter at once would slow those who are about to write it.
    const bool is_late = now - start > SPIN_NANOSECONDS / 2;
    if (is_late && last && now - start < YIELD_NANOSECONDS && last->unfinished)
      ended = now;
    now - start < SPIN_NANOSECONDS ? pc_relax() : pc_yield();
  }
  *earned = pc_clamp(*earned + SPIN_NANOSECONDS - (now - ended), 0, *earned);
  return found;
}

static int sleep_for_job(int worker, invitation *seen) {
  pool.asleep[worker / 64] |= (uint64_t)1 << worker % 64;
  int found = find_job(worker, seen);
  if (found < 0) {
    pc_await_bell(&bells[worker]);
    found = find_job(worker, seen);
  }
  mark_awake(worker);
  return found;
}

static void work(pc_thread *self) {
  const int worker = (int)(self - workers);
  invitation seen[BOARDS] = {{0}};
  int64_t earned = 0;
  for (board *last = NULL;;) {
    // Fewer workers than CPUs need not count who is running, which reads lines that callers write.
    const bool has_cpu = pool.started < pool.cpus || idle_cpus() >= 0;
    int index = has_cpu ? spin_for_job(worker, seen, last, &earned) : -1;
    if (index < 0)
      index = sleep_for_job(worker, seen);
    last = index < 0 ? NULL : &boards[index];
    if (!last)
      continue;
    const int64_t start = pc_nanoseconds();
    take_seat(last, seen[index], worker - seen[index].first_worker + 1, NULL);
    earned = pc_min(earned + pc_nanoseconds() - start, MOST_EARNED_NANOSECONDS);
  }
}

// Starts workers until there are `wanted`, if it can, and keeps their affinity up to date.
static void tend_workers(int wanted, int64_t now) {
  if ((pool.started >= wanted && now - pool.placed_at < AFFINITY_NANOSECONDS) ||
      atomic_exchange(&pool.is_tended, true))
    return;
  const int placed = pool.started;
  for (int worker = placed; worker < wanted; worker++, pool.started++) {
    pc_init_bell(&bells[worker]);
    workers[worker].main = work;
    if (!pc_start_thread(&workers[worker]))
      break;
  }
  const int cpus = pc_place_threads(workers, pool.started, placed);
  if (cpus != pool.cpus) // spinning workers read that line
    pool.cpus = cpus;
  pool.placed_at = now;
  pool.is_tended = false;
}

// Scratch is not freed, since another thread of the parent may have been resizing it.
static void forget_workers(void) {
  const int seats = pool.started + 1;
  for (board *each = boards; each < boards + pool.boards_used; each++) {
    memset(each, 0, offsetof(board, scratch) + seats * sizeof *each->scratch);
    memset(each->seats, 0, seats * sizeof *each->seats);
  }
  memset(&pool, 0, sizeof pool);
}

__attribute__((constructor)) static void watch_forks(void) { pc_after_fork(forget_workers); }

// Callers

// The first that is free, or -1.
static int take_board(void) {
  for (int index = 0; index < BOARDS; index++)
    if (!(atomic_fetch_or(&pool.taken_boards, 1u << index) >> index & 1)) {
      for (int used = pool.boards_used; used <= index;)
        atomic_compare_exchange_weak(&pool.boards_used, &used, index + 1);
      return index;
    }
  return -1;
}

// Invites as many of the `wanted` workers as can be started and given scratch.
static invitation invite(int index, int wanted, int64_t scratch_size) {
  // Callers that each need only some of the workers get different ones, as far as may be.
  static const int PLACES[BOARDS] = {0, 7, 4, 2, 5, 1, 6, 3};
  board *job = &boards[index];
  const int first = pc_max(thread_limit - 1 - wanted, 0) * PLACES[index] / (BOARDS - 1);
  tend_workers(first + wanted, pc_nanoseconds());
  const int most = pc_min(wanted, pool.started - first);
  int helpers = 0;
  while (helpers < most && pc_arena_reserve(&job->scratch[helpers + 1], pc_max(scratch_size, 1)))
    helpers++;
  return (invitation){first, helpers};
}

static void post(board *job, invitation to, int64_t count) {
  const invitation last = job->invited;
  if (!last.helpers)
    pc_init_bell(&job->finished);
  to.serial = last.serial + 1;
  job->posted_at = pc_nanoseconds();
  atomic_store_explicit(&job->unfinished, count, memory_order_relaxed);
  // Seats beyond the CPUs only steal, so the threads that do run work far apart, and each in order.
  const int64_t owners = job->owners = pc_clamp(pool.cpus, 1, to.helpers + 1);
  // Rounding up gives the caller, who starts first, a long range.
  for (int64_t seat = 0; seat <= to.helpers; seat++) {
    const task_range range = {to.first_worker, to.helpers,
                              pc_divide_up(count * pc_min(seat, owners), owners),
                              pc_divide_up(count * pc_min(seat + 1, owners), owners)};
    atomic_store_explicit(&job->seats[seat].left, range, memory_order_release);
  }
  job->invited = to;
}

static void await_helpers(board *job) {
  if (!job->unfinished)
    return;
  const int64_t start = pc_nanoseconds(), patience = idle_cpus() >= 0 ? YIELD_NANOSECONDS : 0;
  for (int64_t waited; (waited = pc_nanoseconds() - start) < patience;) {
    if (!job->unfinished)
      return;
    waited < SPIN_NANOSECONDS ? pc_relax() : pc_yield();
  }
  job->caller_sleeps = true;
  while (job->unfinished)
    pc_await_bell(&job->finished);
  job->caller_sleeps = false;
}

// False, with nothing run, if no worker can help.
static bool run_shared(int threads, int64_t count, pc_task *task, void *context, void *scratch,
                       int64_t scratch_size) {
  const int index = take_board();
  if (index < 0)
    return false;
  board *job = &boards[index];
  const invitation to = invite(index, pc_min(threads, count) - 1, scratch_size);
  for (int64_t first = 0; to.helpers && first < count; first += MOST_POSTED) {
    job->task = task, job->context = context, job->first_task = first;
    fegetenv(&job->environment);
    post(job, to, pc_min(count - first, MOST_POSTED));
    take_seat(job, to, 0, scratch);
    await_helpers(job);
  }
  if (job->lacked_extra) {
    job->lacked_extra = false;
    pc_note_lack_of_extra();
  }
  for (int seat = 1; seat <= to.helpers; seat++)
    pc_arena_trim(&job->scratch[seat]);
  pool.taken_boards &= ~(1u << index);
  return to.helpers;
}

void pc_pool_run(int threads, int64_t count, pc_task *task, void *context, void *scratch,
                 int64_t scratch_size) {
  if (threads > 1 && count > 1 &&
      (pc_run_timed(threads, count, task, context, scratch) ||
       run_shared(threads, count, task, context, scratch, scratch_size)))
    return;
  for (int64_t index = 0; index < count; index++)
    task(context, index, scratch);
}

void pc_fork(const pc_job *job, int64_t count, pc_task *task, void *context) {
  char *after_own = (char *)job->scratch + pc_round_up(job->needs->scratch, PC_ALIGNMENT);
  pc_pool_run(job->threads, count, task, context, after_own, job->needs->task_scratch);
}
