// The mean and deviation of floats, in float64. Each chunk is summed around its own first pixel, so
// that a large mean cancels nothing, and chunks are merged in an order that the shape fixes.
#include <math.h>

#include "image/statistics/chunks.h"

enum {
  PERIOD = 12, // values that are whole pixels of any size
  CHAINS = 6,  // of additions, whose lanes are whole periods
  LANES_PER_STEP = CHAINS * F64_LANES,
  LEAST_PART_CHUNKS = 16,
};

typedef struct {
  double count, sum;
  double scatter; // the sum of squared distances from the mean
} moments;

typedef struct {
  const pc_view *image;
  int64_t parts;
  moments (*of_part)[MAX_CHANNELS];
} survey;

static void merge(moments *total, moments more) {
  if (total->count) {
    const double gap = more.sum / more.count - total->sum / total->count;
    more.scatter += gap * gap * (total->count * more.count / (total->count + more.count));
  }
  total->count += more.count;
  total->sum += more.sum;
  total->scatter += more.scatter;
}

// Sums each lane's distances from its pivot, and their squares.
PC_INLINE void sum_distances(chunk pixels, const double *pivots, double *sums, double *squares) {
  const float *values = (const float *)pixels.data;
  vf64 sum[CHAINS], square[CHAINS];
  for (int k = 0; k < CHAINS; k++)
    sum[k] = square[k] = f64_splat(0);
  for (const float *end = values + pixels.padded / 4; values < end; values += LANES_PER_STEP) {
    prefetch_ahead(values, LANES_PER_STEP * sizeof(float));
    for (int k = 0; k < CHAINS; k++) {
      const vf64 pivot = f64_load(pivots + k * F64_LANES % PERIOD);
      const vf64 distance = f64_sub(f64_load_f32(values + k * F64_LANES), pivot);
      sum[k] = f64_fma(distance, f64_splat(1), sum[k]); // the adders are the busier units
      square[k] = f64_fma(distance, distance, square[k]);
    }
  }
  for (int k = 0; k < CHAINS; k++) {
    f64_store(sums + k * F64_LANES, sum[k]);
    f64_store(squares + k * F64_LANES, square[k]);
  }
}

// Leaves the sum of all periods in the first.
PC_INLINE void fold_periods(double *lanes) {
  typedef double four __attribute__((vector_size(32), aligned(8)));
  for (int half = LANES_PER_STEP / 2; half >= PERIOD; half /= 2)
    for (int i = 0; i < half; i += 4)
      *(four *)(lanes + i) += *(four *)(lanes + half + i);
}

PC_INLINE void add_chunk(chunk pixels, int channels, moments *total) {
  double pivots[PERIOD + F64_LANES], sums[LANES_PER_STEP], squares[LANES_PER_STEP];
  for (int c = 0; c < channels; c++) {
    // An infinite pivot would turn an infinite mean into NaN.
    const float first = ((const float *)pixels.data)[c];
    for (int i = c; i < PERIOD + F64_LANES; i += channels)
      pivots[i] = isfinite(first) ? first : 0;
  }
  sum_distances(pixels, pivots, sums, squares);
  fold_periods(sums);
  fold_periods(squares);
  const double count = pixels.bytes / (4 * channels);
  for (int c = 0; c < channels; c++) {
    double sum = 0, square = 0;
    for (int i = c; i < PERIOD; i += channels) {
      sum += sums[i];
      square += squares[i];
    }
    merge(&total[c], (moments){count, count * pivots[c] + sum, square - sum * sum / count});
  }
}

PC_FUNCTION(mean_stddev_part_f32, void *context, int64_t part, void *buffer) {
  const survey *all = context;
  const chunk_range range = chunks_of_part(all->image, part, all->parts);
  moments total[MAX_CHANNELS] = {0};
  const int channels = pc_channels(all->image);
  for (int64_t index = range.first; index < range.stop; index++) {
    const chunk pixels = read_chunk(all->image, index, buffer);
    if (channels == 1)
      add_chunk(pixels, 1, total);
    else
      add_chunk(pixels, channels, total);
  }
  memcpy(all->of_part[part], total, sizeof total);
}

static int64_t count_parts(const pc_view *image) {
  return pc_clamp(count_chunks(image) / LEAST_PART_CHUNKS, 1, MAX_PARTS);
}

PC_FUNCTION(mean_stddev_f32, const pc_job *job, const pc_window *window) {
  (void)window;
  survey all = {job->in[0], count_parts(job->in[0]), job->scratch};
  pc_fork(job, all.parts, mean_stddev_part_f32, &all);
  double *mean = (double *)job->out[0]->data, *stddev = (double *)job->out[1]->data;
  for (int c = 0; c < pc_channels(all.image); c++) {
    moments total = {0};
    for (int64_t part = 0; part < all.parts; part++)
      merge(&total, all.of_part[part][c]);
    mean[c] = total.sum / total.count;
    stddev[c] = sqrt(total.scatter / total.count);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = count_parts(job->in[0]) * sizeof(moments[MAX_CHANNELS]);
  needs->task_scratch = CHUNK_BYTES;
}

PC_KERNELS({"mean_stddev_f32", mean_stddev_f32, .prepare = prepare});
