// The mean and deviation of bytes, from exact sums of the values and of their squares.
#include <math.h>

#include "statistics/chunks.h"

enum { SHORT_SUM_STEPS = 64 }; // 64 pairs of bytes fit an int16

typedef struct {
  uint64_t values[MAX_CHANNELS], squares[MAX_CHANNELS];
} sums;

typedef struct {
  const pc_view *image;
  int64_t parts;
  sums *of_part;
} survey;

// Widen bytes so that 32-bit lane i holds two whose position is i modulo 4.
#define Z 128
static const uint8_t PAIRS[2][16] = {{0, Z, 4, Z, 1, Z, 5, Z, 2, Z, 6, Z, 3, Z, 7, Z},
                                     {8, Z, 12, Z, 9, Z, 13, Z, 10, Z, 14, Z, 11, Z, 15, Z}};
#undef Z

static const uint8_t EVERY_THIRD[36] = {255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0,
                                        255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0,
                                        255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0};

// The bytes of one channel, in any order, from three vectors of RGB. No vector's length divides by
// three, so each position holds that channel in exactly one of them.
PC_INLINE vint one_of_three(const uint8_t *pixels, int channel) {
  vint found = v_load(pixels);
  for (int k = 1; k < 3; k++)
    found = v_select(v_load(EVERY_THIRD + (k * VECTOR_BYTES - channel) % 3),
                     v_load(pixels + k * VECTOR_BYTES), found);
  return found;
}

// With three planes, each is a channel. With one, lane i belongs to channel i modulo `channels`.
PC_INLINE void add_planes(chunk pixels, int planes, int channels, sums *total) {
  const vint first_pairs = v_load_block(PAIRS[0]), second_pairs = v_load_block(PAIRS[1]);
  const int64_t step = planes * VECTOR_BYTES;
  vint values[3], squares[3], short_sums[3];
  for (int k = 0; k < planes; k++)
    values[k] = squares[k] = v_zero();
  for (int64_t at = 0; at < pixels.padded;) {
    for (int k = 0; k < planes; k++)
      short_sums[k] = v_zero();
#pragma GCC unroll 2
    for (const int64_t stop = pc_min(at + SHORT_SUM_STEPS * step, pixels.padded); at < stop;
         at += step)
      for (int k = 0; k < planes; k++) {
        const vint bytes =
            planes == 1 ? v_load(pixels.data + at) : one_of_three(pixels.data + at, k);
        const vint a = u8_lookup(bytes, first_pairs), b = u8_lookup(bytes, second_pairs);
        short_sums[k] = i16_add(short_sums[k], i16_add(a, b));
        squares[k] = i32_add(squares[k], i32_add(i16_dot(a, a), i16_dot(b, b)));
      }
    for (int k = 0; k < planes; k++)
      values[k] = i32_add(values[k], i16_sum_pairs(short_sums[k]));
  }
  for (int k = 0; k < planes; k++) {
    uint32_t value_lanes[I32_LANES], square_lanes[I32_LANES];
    v_store(value_lanes, values[k]);
    v_store(square_lanes, squares[k]);
    for (int i = 0; i < I32_LANES; i++) {
      const int channel = planes == 1 ? i & (channels - 1) : k;
      total->values[channel] += value_lanes[i];
      total->squares[channel] += square_lanes[i];
    }
  }
}

static void remove_padding(chunk pixels, int channels, sums *total) {
  const uint64_t copies = (pixels.padded - pixels.bytes) / channels;
  for (int c = 0; c < channels; c++) {
    total->values[c] -= copies * pixels.data[c];
    total->squares[c] -= copies * pixels.data[c] * pixels.data[c];
  }
}

PC_FUNCTION(mean_stddev_part_u8, void *context, int64_t part, void *buffer) {
  const survey *all = context;
  const int channels = pc_channels(all->image);
  const chunk_range range = chunks_of_part(all->image, part, all->parts);
  sums total = {0};
  for (int64_t index = range.first; index < range.stop; index++) {
    const chunk pixels = read_chunk(all->image, index, buffer);
    if (channels == 3)
      add_planes(pixels, 3, channels, &total);
    else
      add_planes(pixels, 1, channels, &total);
    if (pixels.bytes < pixels.padded)
      remove_padding(pixels, channels, &total);
  }
  all->of_part[part] = total;
}

PC_FUNCTION(mean_stddev_u8, const pc_job *job, const pc_window *window) {
  (void)window;
  survey all = {job->in[0], parts_for_threads(job), job->scratch};
  pc_fork(job, all.parts, mean_stddev_part_u8, &all);
  double *mean = (double *)job->out[0]->data, *stddev = (double *)job->out[1]->data;
  const int64_t count = all.image->shape[0] * all.image->shape[1];
  for (int c = 0; c < pc_channels(all.image); c++) {
    unsigned __int128 values = 0, squares = 0;
    for (int64_t part = 0; part < all.parts; part++) {
      values += all.of_part[part].values[c];
      squares += all.of_part[part].squares[c];
    }
    mean[c] = (double)values / count;
    stddev[c] = sqrt((double)(squares * count - values * values)) / count;
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = pc_min(count_chunks(job->in[0]), MAX_PARTS) * sizeof(sums);
  needs->task_scratch = CHUNK_BYTES;
}

PC_KERNELS({"mean_stddev_u8", mean_stddev_u8, .prepare = prepare});
