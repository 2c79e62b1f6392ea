// Both derivatives at once: each is a difference along one axis, smoothed along the other.
#include "filters/lanes.h"

enum { LONGEST = 7 };

// Taps from the centre outwards.
typedef struct {
  int size;
  int smooth[LONGEST / 2 + 1], difference[LONGEST / 2 + 1];
} taps;

static const taps DERIVATIVE = {3, {1, 0}, {0, 1}};
static const taps SCHARR = {3, {10, 3}, {0, 1}};
static const taps SOBEL3 = {3, {2, 1}, {0, 1}};
static const taps SOBEL5 = {5, {6, 4, 1}, {0, 2, 1}};
static const taps SOBEL7 = {7, {20, 15, 6, 1}, {0, 5, 4, 1}};

PC_INLINE vint times(pc_dtype lanes, vint value, int tap) {
  if (tap <= 2)
    return tap == 1 ? value : lanes_add(lanes, value, value);
  return lanes_mul(lanes, value,
                   lanes == PC_I16   ? i16_splat(tap)
                   : lanes == PC_I32 ? i32_splat(tap)
                                     : f32_bits(f32_splat(tap)));
}

PC_INLINE vint smooth(pc_dtype lanes, const vint line[], const taps *by) {
  const int centre = by->size / 2;
  vint sum = times(lanes, line[centre], by->smooth[0]);
  for (int k = 1; k <= centre; k++)
    if (by->smooth[k])
      sum = lanes_add(
          lanes, sum,
          times(lanes, lanes_add(lanes, line[centre + k], line[centre - k]), by->smooth[k]));
  return sum;
}

PC_INLINE vint differ(pc_dtype lanes, const vint line[], const taps *by) {
  const int centre = by->size / 2;
  vint sum = times(lanes, lanes_sub(lanes, line[centre + 1], line[centre - 1]), by->difference[1]);
  for (int k = 2; k <= centre; k++)
    sum = lanes_add(
        lanes, sum,
        times(lanes, lanes_sub(lanes, line[centre + k], line[centre - k]), by->difference[k]));
  return sum;
}

// The ring holds a vector of horizontal differences, then one of horizontal sums, and so on.
PC_INLINE void gradient_steps(const stencil_row *row, pc_dtype lanes, pc_dtype pixels,
                              const taps *by, bool emits) {
  const int size = lane_size(lanes), last = by->size - 1;
  char *ring[LONGEST], *gx = row->out[0], *gy = row->out[1];
  for (int k = 0; k < last; k++)
    ring[k] = ring_at(row, k, 0, 0, 2 * size);
  const char *source = row->source;
  const int64_t channels = row->channels, count = row->count, step = VECTOR_BYTES / size;
  const stencil_next next = {row->next.source, {row->next.out[0], row->next.out[1]}};
  for (int64_t start = 0; start < count; start += 2 * step) {
    fetch(next.source, start * lane_size(pixels), 1);
    for (int k = 0; k < 2 && emits; k++)
      fetch(next.out[k], start * size, 1);
    vint x[2], y[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
      const int64_t i = start + half * step;
      vint line[LONGEST], differences[LONGEST], sums[LONGEST];
      for (int k = 0; k <= last; k++)
        line[k] = lanes_load(lanes, pixels, source, i + k * channels);
      differences[last] = differ(lanes, line, by);
      sums[last] = smooth(lanes, line, by);
      for (int k = 0; k < last; k++) {
        differences[k] = v_load(ring[k] + 2 * size * i);
        sums[k] = v_load(ring[k] + 2 * size * i + VECTOR_BYTES);
      }
      v_store(ring[0] + 2 * size * i, differences[last]);
      v_store(ring[0] + 2 * size * i + VECTOR_BYTES, sums[last]);
      x[half] = smooth(lanes, differences, by);
      y[half] = differ(lanes, sums, by);
    }
    // Stores that follow each other into one cache line are merged.
    for (int k = 0; k < 4 && emits; k++)
      v_store((k < 2 ? gx : gy) + size * start + k % 2 * VECTOR_BYTES, (k < 2 ? x : y)[k % 2]);
  }
}

PC_INLINE void gradient_row(const stencil_row *row, pc_dtype lanes, pc_dtype pixels,
                            const taps *by) {
  if (row->out[0])
    gradient_steps(row, lanes, pixels, by, true);
  else
    gradient_steps(row, lanes, pixels, by, false);
}

STENCIL_ROW(derivative_u8) { gradient_row(row, PC_I16, PC_U8, &DERIVATIVE); }
STENCIL_ROW(scharr_u8) { gradient_row(row, PC_I16, PC_U8, &SCHARR); }
STENCIL_ROW(sobel3_u8) { gradient_row(row, PC_I16, PC_U8, &SOBEL3); }
STENCIL_ROW(sobel5_u8) { gradient_row(row, PC_I16, PC_U8, &SOBEL5); }
STENCIL_ROW(sobel7_u8) { gradient_row(row, PC_I32, PC_U8, &SOBEL7); }
STENCIL_ROW(derivative_f32) { gradient_row(row, PC_F32, PC_F32, &DERIVATIVE); }
STENCIL_ROW(scharr_f32) { gradient_row(row, PC_F32, PC_F32, &SCHARR); }
STENCIL_ROW(sobel3_f32) { gradient_row(row, PC_F32, PC_F32, &SOBEL3); }
STENCIL_ROW(sobel5_f32) { gradient_row(row, PC_F32, PC_F32, &SOBEL5); }
STENCIL_ROW(sobel7_f32) { gradient_row(row, PC_F32, PC_F32, &SOBEL7); }

PC_KERNELS(STENCIL_KERNEL(derivative_u8, 1, 4, .reuses = true),
           STENCIL_KERNEL(scharr_u8, 1, 4, .reuses = true),
           STENCIL_KERNEL(sobel3_u8, 1, 4, .reuses = true),
           STENCIL_KERNEL(sobel5_u8, 1, 4, .reuses = true),
           STENCIL_KERNEL(sobel7_u8, 1, 8, .reuses = true),
           STENCIL_KERNEL(derivative_f32, 1, 8, .reuses = true),
           STENCIL_KERNEL(scharr_f32, 1, 8, .reuses = true),
           STENCIL_KERNEL(sobel3_f32, 1, 8, .reuses = true),
           STENCIL_KERNEL(sobel5_f32, 1, 8, .reuses = true),
           STENCIL_KERNEL(sobel7_f32, 1, 8, .reuses = true));
