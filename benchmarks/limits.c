// What the machine can do: stream a workload's own arrays, and multiply and add in registers.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#if defined(__AVX512F__)
enum { VECTOR = 64 };
#elif defined(__AVX2__)
enum { VECTOR = 32 };
#else
enum { VECTOR = 16 };
#endif
enum { LINE = 64, MOST_THREADS = 1024, SUMS = 12, FMA_STEPS = 100000 };

typedef int32_t bits __attribute__((vector_size(VECTOR)));
typedef float floats __attribute__((vector_size(VECTOR)));

// The arrays advance together, each by its own number of cache lines for each step. The build
// defines those, and how many of the arrays are inputs, so that the loop is as tight as can be.
static const int lines[] = {LINES};
enum { ARRAYS = sizeof lines / sizeof *lines };

typedef struct {
  int64_t steps;
  bits *data[ARRAYS];
} streams;

typedef struct {
  const streams *work; // NULL for arithmetic
  int threads, repeats;
  atomic_int arrived, started;
  double best;
} team;

static volatile float sink;

static void stream(const streams *work, int64_t first, int64_t stop) {
  const streams own = *work;
  bits all = {0};
#pragma GCC unroll 4
  for (int64_t step = first; step < stop; step++) {
    bits mixed = {0};
#pragma GCC unroll 64
    for (int k = 0; k < ARRAYS; k++) {
      const int count = lines[k] * (LINE / VECTOR);
#pragma GCC unroll 64
      for (int v = 0; v < count; v++)
        if (k < INPUTS)
          mixed ^= own.data[k][step * count + v];
        else
          own.data[k][step * count + v] = mixed;
    }
    if (INPUTS == ARRAYS)
      all ^= mixed;
  }
  for (int lane = 0; lane < VECTOR / 4; lane++)
    sink = all[lane];
}

static void multiply_and_add(void) {
  floats sums[SUMS];
  const float factor = sink * 0 + 0.5f;
  for (int k = 0; k < SUMS; k++)
    sums[k] = (floats){0} + (float)k;
  for (int step = 0; step < FMA_STEPS; step++)
    for (int k = 0; k < SUMS; k++)
      sums[k] = sums[k] * factor + factor;
  for (int k = 0; k < SUMS; k++)
    sink = sums[k][0];
}

static double meet(team *all, int times) {
  all->arrived++;
  while (all->arrived < times * all->threads)
    continue;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *member(void *argument) {
  team *all = argument;
  const int index = all->started++;
  for (int repeat = 0; repeat < all->repeats; repeat++) {
    const double start = meet(all, 2 * repeat + 1);
    if (all->work)
      stream(all->work, all->work->steps * index / all->threads,
             all->work->steps * (index + 1) / all->threads);
    else
      multiply_and_add();
    const double seconds = meet(all, 2 * repeat + 2) - start;
    if (index == 0 && seconds < all->best)
      all->best = seconds;
  }
  return 0;
}

double best_seconds(const streams *work, int threads, int repeats) {
  team all = {work, threads, repeats, .best = 1e9};
  pthread_t others[MOST_THREADS];
  for (int k = 1; k < threads; k++)
    pthread_create(&others[k], 0, member, &all);
  member(&all);
  for (int k = 1; k < threads; k++)
    pthread_join(others[k], 0);
  return all.best;
}

double peak_flops(int threads) {
  return 2.0 * FMA_STEPS * SUMS * (VECTOR / 4) * threads / best_seconds(0, threads, 100);
}
