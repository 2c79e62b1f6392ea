// Gaussian blurs: exact binomial ones of bytes, small ones by bands, and large ones by rows or in
// two passes.
//
// Build: no scheduling
#include "image/filters/binomial.h"
#include "image/filters/separable.h"
#include "image/filters/two_pass.h"

PC_INLINE void binomial_zipped(const stencil_band *band, int size) {
  walk(band, byte_column(2 * (size - 1), false), binomial_zipped_step, &size);
}

BAND_FILTER(gaussian3_u8) { binomial_zipped(band, 3); }

BAND_FILTER(gaussian5_u8) {
  if (!weighs_in_place(band))
    return binomial_zipped(band, 5);
  walk(band, byte_column(8, false), binomial_in_place_step, NULL);
}

enum { LARGEST_RADIUS = 3 }; // of the blurs that take bands

typedef struct {
  pc_dtype lanes, pixels;
  int size;
  vint down[LARGEST_RADIUS + 1], across[LARGEST_RADIUS + 1];
} weights;

PC_INLINE void load_weights(weights *taps, const pc_job *job, pc_dtype lanes, pc_dtype pixels,
                            int size) {
  taps->lanes = lanes, taps->pixels = pixels, taps->size = size;
  UNROLLED (k, size / 2 + 1) {
    taps->down[k] = lanes_splat(lanes, job->in[1]->data + k * lane_size(lanes));
    taps->across[k] = lanes_splat(lanes, job->in[2]->data + k * lane_size(lanes));
  }
}

PC_INLINE vint fold_line(const weights *by, const vint line[], const vint taps[]) {
  const int radius = by->size / 2;
  vint sum = weighed(by->lanes, line[radius], taps[0]);
  for (int k = 1; k <= radius; k++)
    sum = add_weighed(by->lanes, by->pixels, sum,
                      lanes_add(by->lanes, line[radius - k], line[radius + k]), taps[k]);
  return sum;
}

PC_INLINE void float_step(walker *at, const void *context) {
  const weights *taps = context;
  const int size = taps->size, vectors = vectors_keeping(size - 1);
  UNROLLED (v, vectors) {
    vint line[2 * LARGEST_RADIUS + 1];
    for (int k = 0; k < size; k++)
      line[k] = v_load(at->source + lane_size(taps->lanes) * k * at->channels + v * VECTOR_BYTES);
    remember(line, at->kept + v * (size - 1), size, fold_line(taps, line, taps->across));
    at->results[v] = fold_line(taps, line, taps->down);
  }
}

PC_INLINE void blur_floats(const stencil_band *band, pc_dtype lanes, pc_dtype pixels, int size) {
  weights taps;
  load_weights(&taps, band->context, lanes, pixels, size);
  walk(band, lanes_column(lanes, vectors_keeping(size - 1), size - 1), float_step, &taps);
}

// Half of each block of bytes, with their fraction bits.
PC_INLINE vint fold_bytes(const walker *at, const vint taps[], int radius, int half) {
  const char *centre = at->source + radius * at->channels;
  const int one = 1 << FRACTION_BITS;
  vint sum =
      weighed(PC_I16, weigh_half(half, v_load(centre), v_load(centre), one / 2, one / 2), taps[0]);
  for (int k = 1; k <= radius; k++) {
    const vint pair = weigh_half(half, v_load(centre - k * at->channels),
                                 v_load(centre + k * at->channels), one, one);
    sum = add_weighed(PC_I16, PC_U8, sum, pair, taps[k]);
  }
  return sum;
}

PC_INLINE void byte_step(walker *at, const void *context) {
  const weights *taps = context;
  const int size = taps->size;
  vint line[2 * LARGEST_RADIUS + 1], levels[2];
  UNROLLED (half, 2) {
    remember(line, at->kept + half * (size - 1), size,
             fold_bytes(at, taps->across, size / 2, half));
    levels[half] = without_fraction(fold_line(taps, line, taps->down));
  }
  at->results[0] = u8_pack_i16(levels[0], levels[1]);
}

PC_INLINE void blur_bytes(const stencil_band *band, int size) {
  weights taps;
  load_weights(&taps, band->context, PC_I16, PC_U8, size);
  walk(band, byte_column(2 * (size - 1), size > 3), byte_step, &taps);
}

BAND_FILTER(gaussian3_q15) { blur_bytes(band, 3); }
BAND_FILTER(gaussian5_q15) { blur_bytes(band, 5); }
BAND_FILTER(gaussian7_q15) { blur_bytes(band, 7); }

// Longer blurs of bytes keep their rows in memory, and share each tap between a group of rows.
enum { LONGEST_Q15 = 31, GROUP = 4 };

typedef vint halves[2]; // of a column's row

PC_INLINE void blur_across(halves sums[GROUP], const char *const sources[GROUP], int64_t at,
                           int64_t channels, const vint taps[], int64_t radius) {
  const int one = 1 << FRACTION_BITS;
  int64_t before = at + radius * channels, after = before;
  halves own[GROUP];
  UNROLLED (r, GROUP)
    UNROLLED (half, 2) {
      const vint centre = v_load(sources[r] + before);
      own[r][half] = weighed(PC_I16, weigh_half(half, centre, centre, one / 2, one / 2), taps[0]);
    }
  for (int64_t k = 1; k <= radius; k++) {
    before -= channels, after += channels;
    UNROLLED (r, GROUP) {
      const vint left = loaded_once(sources[r] + before), right = loaded_once(sources[r] + after);
      UNROLLED (half, 2)
        own[r][half] = add_weighed(PC_I16, PC_U8, own[r][half],
                                   weigh_half(half, left, right, one, one), taps[k]);
    }
  }
  UNROLLED (r, GROUP)
    UNROLLED (half, 2)
      sums[r][half] = own[r][half];
}

PC_INLINE void blur_down(vint bytes[GROUP], halves *centre, const vint taps[], int64_t radius) {
  halves sums[GROUP];
  UNROLLED (r, GROUP)
    UNROLLED (half, 2)
      sums[r][half] = weighed(PC_I16, centre[r][half], taps[0]);
  for (int64_t k = 1; k <= radius; k++)
    UNROLLED (r, GROUP)
      UNROLLED (half, 2)
        sums[r][half] = add_weighed(PC_I16, PC_U8, sums[r][half],
                                    i16_add(centre[r - k][half], centre[r + k][half]), taps[k]);
  UNROLLED (r, GROUP)
    bytes[r] = u8_pack_i16(without_fraction(sums[r][0]), without_fraction(sums[r][1]));
}

PC_INLINE void copy_rows(halves *to, halves *from, int64_t count) {
  for (int64_t r = 0; r < count; r += 2)
    UNROLLED (k, 4)
      to[r + k / 2][k % 2] = from[r + k / 2][k % 2];
}

PC_INLINE void splat_taps(vint vectors[], const pc_view *taps) {
#pragma GCC unroll 1
  for (int64_t k = 0; k < taps->shape[0]; k++)
    vectors[k] = lanes_splat(PC_I16, taps->data + 2 * k);
}

BAND_FILTER(gaussian_q15) {
  const stencil_band own = *band;
  const pc_job *job = own.context;
  const int64_t kept = own.height - 1;
  vint down[LONGEST_Q15 / 2 + 1], across[LONGEST_Q15 / 2 + 1];
  splat_taps(down, job->in[1]);
  splat_taps(across, job->in[2]);
  const char *sources[STENCIL_BAND];
  for (int64_t r = 0; r < STENCIL_BAND; r++)
    sources[r] = own.sources[pc_min(r, own.rows - 1)];
  _Alignas(PC_ALIGNMENT) halves lines[LONGEST_Q15 - 1 + STENCIL_BAND];
  halves *state = (halves *)own.state;
  for (int64_t at = 0; at < own.count; at += VECTOR_BYTES, state += kept) {
    copy_rows(lines, state, kept);
    for (int64_t top = 0; top < own.rows; top += GROUP) {
      UNROLLED (r, GROUP)
        fetch((uintptr_t)sources[top + r], at + own.source_ahead, 1);
      blur_across(lines + kept + top, sources + top, at, own.channels, across, own.width / 2);
    }
    for (int64_t top = 0; top < own.rows && own.pushed >= kept; top += GROUP) {
      vint bytes[GROUP];
      blur_down(bytes, lines + kept / 2 + top, down, kept / 2);
      UNROLLED (r, GROUP)
        if (top + r < own.rows) {
          char *out = own.out[0] + (top + r) * own.out_stride[0] + at;
          fetch((uintptr_t)out, own.out_ahead[0], 1);
          v_store(out, bytes[r]);
        }
    }
    copy_rows(state, lines + own.rows, kept);
  }
}

#define FLOAT_BANDS(type, lanes, pixels)                                                           \
  BAND_FILTER(gaussian3_##type) { blur_floats(band, lanes, pixels, 3); }                           \
  BAND_FILTER(gaussian5_##type) { blur_floats(band, lanes, pixels, 5); }                           \
  BAND_FILTER(gaussian7_##type) { blur_floats(band, lanes, pixels, 7); }

FLOAT_BANDS(shorts, PC_F32, PC_U16)
FLOAT_BANDS(f32, PC_F32, PC_F32)
FLOAT_BANDS(f64, PC_F64, PC_F64)

// Tap k of four output rows. From tap to tap, each passes its two source rows on to its neighbours.
PC_INLINE void add_pairs(pc_dtype lanes, vint sums[], vint above[], vint below[],
                         const char *const centre[], int64_t at, int64_t k, const char *taps) {
  UNROLLED (r, 3)
    above[3 - r] = above[2 - r], below[r] = below[r + 1];
  above[0] = v_load(centre[-k] + at), below[3] = v_load(centre[3 + k] + at);
  const vint tap = lanes_splat(lanes, taps + k * lane_size(lanes));
  UNROLLED (r, 4)
    sums[r] = lanes_mul_add(lanes, lanes, lanes_add(lanes, above[r], below[r]), tap, sums[r]);
}

PC_INLINE void blur_columns(pc_dtype lanes, const two_pass_band *band) {
  const two_pass_band own = *band;
  const int64_t radius = own.height / 2;
  const char *taps = own.job->in[1]->data;
  OVERLAPPING_STEPS (at, own.bytes, VECTOR_BYTES)
    for (int top = 0; top < TWO_PASS_ROWS; top += 4) {
      const char *const *restrict centre = own.rows + radius + top;
      vint above[4], below[4], sums[4];
      UNROLLED (r, 4) {
        above[r] = below[r] = v_load(centre[r] + at);
        sums[r] = lanes_mul(lanes, above[r], lanes_splat(lanes, taps));
      }
      int64_t k = 1;
      for (; k + 3 <= radius; k += 4)
        UNROLLED (turn, 4)
          add_pairs(lanes, sums, above, below, centre, at, k + turn, taps);
      for (; k <= radius; k++)
        add_pairs(lanes, sums, above, below, centre, at, k, taps);
      UNROLLED (r, 4)
        v_store(own.work + (top + r) * own.stride + at, sums[r]);
    }
}

PC_INLINE void blur_line(pc_dtype lanes, const two_pass_line *line) {
  const two_pass_line own = *line;
  const char *taps = own.job->in[2]->data;
  OVERLAPPING_STEPS (at, own.bytes, ACROSS_BYTES) {
    fetch(own.next_source, at, ACROSS_BYTES);
    fetch(own.next_out, at, ACROSS_BYTES);
    vint sums[4];
    fold_block(lanes, lanes, sums, taps, own.width / 2, NULL, own.source + at, own.pixel);
    UNROLLED (v, 4)
      v_store(own.out + at + v * VECTOR_BYTES, sums[v]);
  }
}

DOWN_FILTER(gaussian_f32_down) { blur_columns(PC_F32, band); }
DOWN_FILTER(gaussian_f64_down) { blur_columns(PC_F64, band); }
ACROSS_FILTER(gaussian_f32_across) { blur_line(PC_F32, line); }
ACROSS_FILTER(gaussian_f64_across) { blur_line(PC_F64, line); }

// For so many taps that the errors of int16 lanes could add up to half a level.
ROW_FILTER(gaussian_wide_u8) { separable_row(row, PC_U8); }
ROW_FILTER(gaussian_shorts) { separable_row(row, PC_U16); }

static double float_tap(const pc_job *job, int output, int axis, int64_t k) {
  (void)output;
  const pc_view *taps = job->in[1 + axis];
  const int64_t distance = __builtin_llabs(k - (taps->shape[0] - 1));
  return taps->dtype == PC_F64 ? ((const double *)taps->data)[distance]
                               : ((const float *)taps->data)[distance];
}

#define BY_SMALL(type, item, lanes)                                                                \
  BY_BANDS(gaussian3_##type, 2 * item, .side = 3, .tap = float_tap, IN_LANES(lanes)),              \
      BY_BANDS(gaussian5_##type, 4 * item, .side = 5, .tap = float_tap, IN_LANES(lanes)),          \
      BY_BANDS(gaussian7_##type, 6 * item, .side = 7, .tap = float_tap, IN_LANES(lanes))
#define FOR_SHORTS BY_SMALL(shorts, 4, PC_F32), BY_ROWS(gaussian_shorts, 4, IN_LANES(PC_F32))
#define FOR_FLOATS(type, item, lanes)                                                              \
  BY_SMALL(type, item, lanes), BY_TWO_PASSES(gaussian_##type, .tap = float_tap, IN_LANES(lanes))

PC_KERNELS(BAND_KERNEL(gaussian3_u8, 4), BAND_KERNEL(gaussian5_u8, 8),
           STENCIL_KERNEL(gaussian_u8, BY_BANDS(gaussian3_q15, 4, .side = 3),
                          BY_BANDS(gaussian5_q15, 8, .side = 5),
                          BY_BANDS(gaussian7_q15, 12, .side = 7),
                          BY_BANDS(gaussian_q15, 2 * (LONGEST_Q15 - 1))),
           STENCIL_KERNEL(gaussian_wide_u8, BY_ROWS(gaussian_wide_u8, 4, 4)),
           STENCIL_KERNEL(gaussian_u16, FOR_SHORTS), STENCIL_KERNEL(gaussian_i16, FOR_SHORTS),
           STENCIL_KERNEL(gaussian_f16, FOR_FLOATS(f32, 4, PC_F32)),
           STENCIL_KERNEL(gaussian_f32, FOR_FLOATS(f32, 4, PC_F32)),
           STENCIL_KERNEL(gaussian_f64, FOR_FLOATS(f64, 8, PC_F64)));
