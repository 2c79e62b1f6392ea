// The mean and deviation of floats, in float64. Each block is summed around its own first pixel, so
// that a large mean cancels nothing, and blocks are merged in an order that the shape fixes.
#include <math.h>

#include "image/statistics/blocks.h"
#include "image/statistics/chunks.h"

enum {
  CHAINS = 6, // of additions
  STEP = CHAINS * F64_LANES,
  LEAST_ROWS = 32, // of a block, to pay for merging it
  BLOCK_BYTES_WANTED = 24 << 10,
  LEAST_PART_BLOCKS = 8,
};

typedef struct {
  double count, sum;
  double pivot, distance; // a value near the others, and the sum of their distances from it
  double scatter;         // the sum of squared distances from the mean
} moments;

typedef struct {
  block_plan plan;
  int64_t parts;
  moments *of_parts; // for each part, those of each channel
} survey;

// The gap between the means is taken from the pivots, since each mean has lost its last digits.
PC_INLINE void merge(moments *total, moments more) {
  if (!total->count) {
    *total = more;
    return;
  }
  const double shift = more.pivot - total->pivot, count = total->count + more.count;
  const double gap = shift + (more.distance / more.count - total->distance / total->count);
  total->scatter += more.scatter + gap * gap * (total->count * more.count / count);
  total->distance += more.distance + more.count * shift;
  total->sum += more.sum;
  total->count = count;
}

// What a block gives for each place in its period.
typedef struct {
  double *pivots, *sums, *squares;
} places;

PC_INLINE int64_t count_places(const block_plan *plan) { return pc_round_up(plan->period, STEP); }

PC_INLINE void sum_distances(block pixels, int64_t period, int64_t first, places all, int size) {
  const char *values = pixels.data + first * size;
  const uintptr_t ahead = period == STEP ? 0 : pixels.rows * period * size - PREFETCH_DISTANCE;
  vf64 sum[CHAINS], square[CHAINS];
  for (int k = 0; k < CHAINS; k++)
    sum[k] = square[k] = f64_splat(0);
  for (int64_t row = 0; row < pixels.rows; row++) {
    const char *now = values + row * period * size;
    prefetch_ahead((const void *)((uintptr_t)now + ahead), STEP * size);
    for (int k = 0; k < CHAINS; k++) {
      const void *at = now + k * F64_LANES * size;
      const vf64 distance = f64_sub(size == 4 ? f64_load_f32(at) : f64_load(at),
                                    f64_load(all.pivots + first + k * F64_LANES));
      sum[k] = f64_fma(distance, f64_splat(1), sum[k]); // the adders are the busier units
      square[k] = f64_fma(distance, distance, square[k]);
    }
  }
  for (int k = 0; k < CHAINS; k++) {
    f64_store(all.sums + first + k * F64_LANES, sum[k]);
    f64_store(all.squares + first + k * F64_LANES, square[k]);
  }
}

PC_INLINE void add_block(const block_plan *plan, block pixels, places all, moments *total,
                         int size) {
  const int64_t channels = pc_channels(plan->image), period = plan->period;
  const int64_t lanes = count_places(plan);
  for (int64_t c = 0; c < channels; c++) {
    // An infinite pivot would turn an infinite mean into NaN.
    const double first =
        size == 4 ? ((const float *)pixels.data)[c] : ((const double *)pixels.data)[c];
    for (int64_t i = c; i < lanes; i += channels)
      all.pivots[i] = isfinite(first) ? first : 0;
  }
  for (int64_t first = 0; first < period; first += STEP)
    sum_distances(pixels, period, first, all, size);
  const double count = pixels.pixels;
  for (int64_t c = 0; c < channels; c++) {
    double sum = 0, square = 0;
    for (int64_t i = c; i < period; i += channels) {
      sum += all.sums[i];
      square += all.squares[i];
    }
    const double scatter = isinf(square) && isfinite(sum) ? square : square - sum / count * sum;
    merge(&total[c], (moments){count, count * all.pivots[c] + sum, all.pivots[c], sum, scatter});
  }
}

PC_FUNCTION(mean_stddev_part_floats, void *context, int64_t part, void *scratch) {
  const survey *all = context;
  const block_plan *plan = &all->plan;
  const int64_t channels = pc_channels(plan->image), lanes = count_places(plan);
  double *own = (double *)((char *)scratch + buffer_bytes(plan));
  const places each = {own, own + lanes, own + 2 * lanes};
  moments *total = memset(own + 3 * lanes, 0, channels * sizeof(moments));
  const int64_t stop = pc_share(plan->blocks, part + 1, all->parts);
  for (int64_t index = pc_share(plan->blocks, part, all->parts); index < stop; index++) {
    const block pixels = read_block(plan, index, scratch);
    if (plan->size == 4)
      add_block(plan, pixels, each, total, 4);
    else
      add_block(plan, pixels, each, total, 8);
  }
  memcpy(all->of_parts + part * channels, total, channels * sizeof(moments));
}

static survey plan_survey(const pc_job *job) {
  const bool is_wide = job->in[0]->dtype == PC_F64;
  const block_plan plan = plan_blocks(job->in[0], is_wide ? PC_F64 : PC_F32, is_wide ? 8 : 4, STEP,
                                      LEAST_ROWS, BLOCK_BYTES_WANTED);
  return (survey){plan, pc_clamp(plan.blocks / LEAST_PART_BLOCKS, 1, MAX_PARTS), job->scratch};
}

PC_FUNCTION(mean_stddev_floats, const pc_job *job, const pc_window *window) {
  (void)window;
  survey all = plan_survey(job);
  pc_fork(job, all.parts, mean_stddev_part_floats, &all);
  double *mean = (double *)job->out[0]->data, *stddev = (double *)job->out[1]->data;
  const int64_t channels = pc_channels(job->in[0]);
  for (int64_t c = 0; c < channels; c++) {
    moments total = {0};
    for (int64_t part = 0; part < all.parts; part++)
      merge(&total, all.of_parts[part * channels + c]);
    const bool is_flat = total.scatter == 0 && total.distance == 0;
    mean[c] = is_flat ? total.pivot : total.sum / total.count;
    stddev[c] = sqrt(total.scatter / total.count);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const survey all = plan_survey(job);
  const int64_t of_part = pc_channels(job->in[0]) * sizeof(moments);
  needs->scratch = all.parts * of_part;
  needs->task_scratch =
      buffer_bytes(&all.plan) + 3 * count_places(&all.plan) * sizeof(double) + of_part;
}

PC_KERNELS({"mean_stddev_floats", mean_stddev_floats, .prepare = prepare});
