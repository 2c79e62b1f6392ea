// The mean and deviation of integers of up to 16 bits, with any number of channels.
#include "image/statistics/blocks.h"
#include "image/statistics/chunks.h"
#include "image/statistics/exact_sums.h"

enum {
  LEAST_ROWS = 16, // of a block, to pay for loading and storing its lanes
  BLOCK_BYTES_WANTED = 8 << 10,
  ROWS_IN_LANES = 1 << 15, // so many overflow no lane
};

typedef struct {
  block_plan plan;
  int64_t parts;
  exact_sums *of_parts; // for each part, those of each channel
} survey;

// The sums of one vector's places in the period, in the order that two zips leave. uint16 counts
// from 32768.
typedef struct {
  vint values[2];
  vint squares[2]; // modulo 2^32
  vint upper[2];   // of the squares' upper 16 bits, which tell how often that wrapped
} lanes;

PC_INLINE int64_t count_vectors(const block_plan *plan) {
  return pc_divide_up(plan->period, I16_LANES);
}

PC_INLINE int zero_of(const block_plan *plan) { return plan->type == PC_U16 ? 32768 : 0; }

PC_FUNCTION(add_block, const block_plan *plan, block pixels, lanes *all) {
  const int64_t period = plan->period, ahead = pixels.rows * period;
  const vint flip = i16_splat(-zero_of(plan));
  for (int64_t k = 0; k * I16_LANES < period; k++) {
    const int16_t *values = (const int16_t *)pixels.data + k * I16_LANES;
    lanes sum = all[k];
    for (int64_t at = 0; at < ahead; at += 2 * period) {
      __builtin_prefetch((const void *)((uintptr_t)(values + at) + 2 * ahead));
      __builtin_prefetch((const void *)((uintptr_t)(values + at + period) + 2 * ahead));
      const vint a = v_xor(v_load(values + at), flip),
                 b = v_xor(v_load(values + at + period), flip);
      for (int half = 0; half < 2; half++) {
        const vint pairs = half ? i16_zip1(a, b) : i16_zip0(a, b), squares = i16_dot(pairs, pairs);
        sum.values[half] = v_settled(i32_add(sum.values[half], i16_sum_pairs(pairs)));
        sum.squares[half] = v_settled(i32_add(sum.squares[half], squares));
        sum.upper[half] = v_settled(i32_add(sum.upper[half], u32_shr(squares, 16)));
      }
    }
    all[k] = sum;
  }
}

// Moves the lanes, which hold so many rows, to the sums of their channels.
static void empty_lanes(const block_plan *plan, lanes *all, int64_t rows, exact_sums *total) {
  const int64_t channels = pc_channels(plan->image), zero = zero_of(plan);
  for (int64_t place = 0, c = 0; place < plan->period; place++, c = c + 1 < channels ? c + 1 : 0) {
    const lanes *own = all + place / I16_LANES;
    const int half = place / 4 % 2, lane = place % I16_LANES / 8 * 4 + place % 4;
    const int64_t values = ((const int32_t *)&own->values[half])[lane];
    const int64_t upper = (int64_t)((const uint32_t *)&own->upper[half])[lane] << 16;
    const uint32_t lower = ((const uint32_t *)&own->squares[half])[lane] - upper;
    total[c].values += values + rows * zero;
    total[c].squares += upper + lower + zero * (2 * values + rows * zero);
  }
  memset(all, 0, count_vectors(plan) * sizeof *all);
}

static void take_off_padding(const block_plan *plan, block pixels, exact_sums *total) {
  const int64_t channels = pc_channels(plan->image);
  const int64_t copies = pixels.rows * plan->period / channels - pixels.pixels;
  for (int64_t c = 0; copies && c < channels; c++) {
    const int64_t value = plan->type == PC_U16 ? ((const uint16_t *)pixels.data)[c]
                                               : ((const int16_t *)pixels.data)[c];
    total[c].values -= copies * value;
    total[c].squares -= copies * value * value;
  }
}

PC_FUNCTION(mean_stddev_part_integers, void *context, int64_t part, void *scratch) {
  const survey *all = context;
  const block_plan *plan = &all->plan;
  const int64_t channels = pc_channels(plan->image);
  lanes *own = memset((char *)scratch + buffer_bytes(plan), 0, count_vectors(plan) * sizeof(lanes));
  exact_sums *total = memset(all->of_parts + part * channels, 0, channels * sizeof(exact_sums));
  const int64_t stop = pc_share(plan->blocks, part + 1, all->parts);
  for (int64_t index = pc_share(plan->blocks, part, all->parts), rows = 0; index < stop; index++) {
    const block pixels = read_block(plan, index, scratch);
    add_block(plan, pixels, own);
    rows += pixels.rows;
    if (index + 1 == stop)
      take_off_padding(plan, pixels, total);
    if (index + 1 == stop || rows + plan->rows > ROWS_IN_LANES) {
      empty_lanes(plan, own, rows, total);
      rows = 0;
    }
  }
}

static block_plan plan_for(const pc_view *image) {
  return plan_blocks(image, image->dtype == PC_U16 ? PC_U16 : PC_I16, 2, I16_LANES, LEAST_ROWS,
                     BLOCK_BYTES_WANTED);
}

PC_FUNCTION(mean_stddev_integers, const pc_job *job, const pc_window *window) {
  (void)window;
  const block_plan plan = plan_for(job->in[0]);
  survey all = {plan, pc_min(parts_for_threads(job), plan.blocks), job->scratch};
  pc_fork(job, all.parts, mean_stddev_part_integers, &all);
  const int64_t channels = pc_channels(job->in[0]);
  for (int64_t c = 0; c < channels; c++) {
    exact_sums total = {0};
    for (int64_t part = 0; part < all.parts; part++) {
      total.values += all.of_parts[part * channels + c].values;
      total.squares += all.of_parts[part * channels + c].squares;
    }
    write_mean_stddev(job, c, total);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const block_plan plan = plan_for(job->in[0]);
  needs->scratch = pc_min(plan.blocks, MAX_PARTS) * pc_channels(job->in[0]) * sizeof(exact_sums);
  needs->task_scratch = buffer_bytes(&plan) + count_vectors(&plan) * sizeof(lanes);
}

PC_KERNELS({"mean_stddev_integers", mean_stddev_integers, .prepare = prepare});
