// Exact blurs of 16-bit integers: binomial ones, and the means of rectangles.
//
// Build: no scheduling
#include "image/filters/rectangle.h"

// Flipping its top bit makes a signed pixel an unsigned one.
PC_INLINE vint flip_for(const pc_job *job) {
  return i16_splat(job->in[0]->dtype == PC_I16 ? INT16_MIN : 0);
}

typedef struct {
  int size;
  bool binomial;
  vint flip;
} square;

PC_INLINE vint sum_across(square s, const vint line[]) {
  vint sum = i32_add(line[0], line[s.size - 1]);
  if (s.binomial && s.size == 5) {
    const vint inner = i32_add(i32_add(line[1], line[3]), line[2]);
    return i32_add(i32_add(sum, i32_shl(inner, 2)), i32_add(line[2], line[2]));
  }
  UNROLLED (k, s.size - 2)
    sum = i32_add(sum, line[k + 1]);
  return s.binomial ? i32_add(sum, line[1]) : sum;
}

// No mean of an odd area up to 49 is as near to a half as the error of its product.
PC_INLINE vint mean_of(square s, vint sum) {
  const int shift = 2 * (s.size - 1);
  return s.binomial ? u32_shr(i32_add(sum, i32_splat(1 << (shift - 1))), shift)
                    : i32_round_f32(f32_mul(f32_from_i32(sum), f32_splat(1.f / (s.size * s.size))));
}

// It sums the odd pixels, and each pair of pixels as one wrapping lane. What the odd ones added to
// the latter is then taken out, which leaves the sums of the even ones without any shuffle.
PC_INLINE void square_step(walker *at, const void *context) {
  const square s = *(const square *)context;
  vint lines[2][7], sums[2];
  UNROLLED (k, s.size) {
    lines[0][k] = v_xor(v_load(at->source + 2 * k * at->channels), s.flip);
    lines[1][k] = u32_shr(lines[0][k], 16);
  }
  UNROLLED (k, 2) {
    vint *kept = at->kept + k * (s.size - 1);
    sums[k] = s.binomial ? add_neighbours(PC_I32, kept, s.size - 1, sum_across(s, lines[k]))
                         : sum_down(PC_I32, kept, s.size, sum_across(s, lines[k]));
  }
  const vint even = mean_of(s, i32_sub(sums[0], i32_shl(sums[1], 16)));
  at->results[0] = v_xor(v_or(even, i32_shl(mean_of(s, sums[1]), 16)), s.flip);
}

PC_INLINE void blur_square(const stencil_band *band, int size, bool binomial) {
  walk(band, lanes_column(PC_I16, 1, 2 * (size - 1)), square_step,
       &(square){size, binomial, flip_for(band->context)});
}

BAND_FILTER(gaussian3_exact) { blur_square(band, 3, true); }
BAND_FILTER(gaussian5_exact) { blur_square(band, 5, true); }
BAND_FILTER(box_shorts_3x3) { blur_square(band, 3, false); }
BAND_FILTER(box_shorts_5x5) { blur_square(band, 5, false); }
BAND_FILTER(box_shorts_7x7) { blur_square(band, 7, false); }

// As in `square_step`.
typedef struct {
  vint pairs, odd;
} pair_sums;

PC_INLINE pair_sums with_row(pair_sums sums, const char *source, vint flip, vint word(vint, vint)) {
  const vint pixels = v_xor(v_load(source), flip);
  return (pair_sums){word(sums.pairs, pixels), word(sums.odd, u32_shr(pixels, 16))};
}

// Puts the even and odd sums in memory order, by their low and high halves.
PC_INLINE void store_sums(char *target, pair_sums sums) {
  const vint even = i32_sub(sums.pairs, i32_shl(sums.odd, 16)), low_half = i32_splat(0xFFFF);
  const vint lows = v_spread(v_or(v_and(even, low_half), i32_shl(sums.odd, 16)));
  const vint highs = v_spread(v_or(u32_shr(even, 16), v_clear(sums.odd, low_half)));
  v_store(target, i16_zip0(lows, highs));
  v_store(target + VECTOR_BYTES, i16_zip1(lows, highs));
}

// The sums are exact, so each row's can gain one source row and lose another.
DOWN_FILTER(box_shorts_down) {
  const two_pass_band own = *band;
  const char *const *restrict rows = own.rows;
  const vint flip = flip_for(own.job);
  pair_sums *state = (pair_sums *)own.state;
  OVERLAPPING_STEPS (at, own.bytes, VECTOR_BYTES) {
    pair_sums sums = {v_zero(), v_zero()};
    if (own.continues)
      sums = *state;
    else
      for (int64_t k = 0; k < own.height - 1; k++)
        sums = with_row(sums, rows[k] + at, flip, i32_add);
    UNROLLED (r, TWO_PASS_ROWS) {
      sums = with_row(sums, rows[own.height - 1 + r] + at, flip, i32_add);
      store_sums(own.work + r * own.stride + 2 * at, sums);
      sums = with_row(sums, rows[r] + at, flip, i32_sub);
    }
    *state++ = sums;
  }
}

ACROSS_FILTER(box_shorts_across) {
  const two_pass_line own = *line;
  const side across = split_side(own.width);
  const int64_t area = ((const stencil_params *)own.job->params)->height * own.width;
  const divider by = make_divider(PC_I32, area);
  const vint flip = flip_for(own.job);
  sum_runs(PC_I32, &own, across, 2 * own.bytes);
  OVERLAPPING_STEPS (at, own.bytes, ACROSS_BYTES / 2) {
    fetch(own.next_source, at, ACROSS_BYTES / 2);
    fetch(own.next_out, at, ACROSS_BYTES / 2);
    vint sums[ACROSS_VECTORS];
    sum_side(PC_I32, sums, &own, across, 2 * at);
    UNROLLED (v, ACROSS_VECTORS / 2) {
      const vint means =
          u16_from_i32(divided(PC_I32, sums[2 * v], by), divided(PC_I32, sums[2 * v + 1], by));
      v_store(own.out + at + v * VECTOR_BYTES, v_xor(means, flip));
    }
  }
}

// The caller takes `box_wide` where a sum would overflow int32.
#define KERNELS(type)                                                                              \
  STENCIL_KERNEL(gaussian3_##type, BY_BANDS(gaussian3_exact, 8)),                                  \
      STENCIL_KERNEL(gaussian5_##type, BY_BANDS(gaussian5_exact, 16)),                             \
      STENCIL_KERNEL(box_##type, BY_BANDS(box_shorts_3x3, 8, .side = 3),                           \
                     BY_BANDS(box_shorts_5x5, 16, .side = 5),                                      \
                     BY_BANDS(box_shorts_7x7, 24, .side = 7),                                      \
                     BY_TWO_PASSES(box_shorts, .state_size = 4, .work_size = 4))

PC_KERNELS(KERNELS(u16), KERNELS(i16));
