// The sum of the squared distances of a dense array's elements from their mean, in one pass.
//
// A block is summed around a centre. If that proves to be far from the block's own mean, so that
// digits would cancel, the centre moves there and the block is summed again from the first cache.
// Build: 32-byte vectors
#include "simd/real.h"

enum {
  STEP_BYTES = 128, // of lanes, so that every ISA adds in the same order
  STEP_VECTORS = STEP_BYTES / VECTOR_BYTES,
  STEP = STEP_BYTES / sizeof(real),
  AHEAD = 24 * STEP,
  BLOCK = 64 * STEP,
  LEAST_PART = 16 * BLOCK,
  MOST_PARTS = 256,
};

// The mean is counted from the array's first element, so a large one costs it no digits.
typedef struct {
  double count, mean, scatter;
} moments;

typedef struct {
  double distances, squares;
} sums;

typedef struct {
  const real *x;
  int64_t size, parts;
  moments of_part[MOST_PARTS];
} survey;

PC_INLINE void merge(moments *total, moments more) {
  const double gap = more.mean - total->mean, share = more.count / (total->count + more.count);
  total->scatter += more.scatter + gap * gap * (total->count * share);
  total->mean += gap * share;
  total->count += more.count;
}

PC_INLINE double sum_of_lanes(vreal lanes[STEP_VECTORS]) {
  real last[16 / sizeof(real) * 2];
  for (int half = STEP_VECTORS / 2; half * VECTOR_BYTES >= (int)sizeof last; half /= 2)
    for (int k = 0; k < half; k++)
      lanes[k] = REAL(add)(lanes[k], lanes[half + k]);
  for (int k = 0; k < (int)sizeof last / VECTOR_BYTES; k++)
    REAL(store)(last + k * REAL_LANES, lanes[k]);
  double sum = 0;
  for (size_t k = 0; k < sizeof last / sizeof *last; k++)
    sum += last[k];
  return sum;
}

PC_INLINE void add_step(const real *x, vreal centre, vreal *distances, vreal *squares) {
  for (int k = 0; k < STEP_VECTORS; k++) {
    const vreal distance = REAL(sub)(REAL(load)(x + k * REAL_LANES), centre);
    distances[k] = REAL(add)(distances[k], distance);
    squares[k] = REAL(add)(squares[k], REAL(mul)(distance, distance));
  }
}

PC_FUNCTION(sum_around, sums *found, const real *x, int64_t count, real centre) {
  vreal distances[STEP_VECTORS], squares[STEP_VECTORS];
  for (int k = 0; k < STEP_VECTORS; k++)
    distances[k] = squares[k] = REAL(splat)(0);
  for (; count >= STEP; count -= STEP, x += STEP) {
    __builtin_prefetch(x + AHEAD), __builtin_prefetch(x + AHEAD + STEP / 2);
    add_step(x, REAL(splat)(centre), distances, squares);
  }
  if (count) {
    real rest[STEP];
    for (int k = 0; k < STEP; k++)
      rest[k] = k < count ? x[k] : centre;
    add_step(rest, REAL(splat)(centre), distances, squares);
  }
  *found = (sums){sum_of_lanes(distances), sum_of_lanes(squares)};
}

static void survey_part(void *context, int64_t part, void *scratch) {
  (void)scratch;
  survey *all = context;
  const int64_t blocks = pc_divide_up(all->size, BLOCK);
  const int64_t start = pc_share(blocks, part, all->parts) * BLOCK;
  const int64_t stop = pc_min(pc_share(blocks, part + 1, all->parts) * BLOCK, all->size);
  moments total = {0};
  real centre = all->x[start];
  for (int64_t at = start; at < stop; at += BLOCK) {
    const int64_t count = pc_min(stop - at, BLOCK);
    sums found;
    sum_around(&found, all->x + at, count, centre);
    if (2 * found.distances * (found.distances / count) > found.squares) {
      centre += found.distances / count;
      sum_around(&found, all->x + at, count, centre);
    }
    const double offset = found.distances / count;
    merge(&total, (moments){count, ((double)centre - all->x[0]) + offset,
                            found.squares - found.distances * offset});
  }
  all->of_part[part] = total;
}

static void scatter(const pc_job *job, const pc_window *window) {
  (void)window;
  survey all;
  all.x = (const real *)job->in[0]->data, all.size = pc_size(job->in[0]);
  all.parts = pc_clamp(all.size / LEAST_PART, 1, MOST_PARTS);
  pc_fork(job, all.parts, survey_part, &all);
  moments total = {0};
  for (int64_t part = 0; part < all.parts; part++)
    merge(&total, all.of_part[part]);
  *(double *)job->out[0]->data = total.scatter;
}

PC_KERNELS({"scatter" PC_STRING(PC_TYPE), scatter});
