// FAST 9 of 16, as maps. A pixel's strength is the most by which a whole arc of its circle is
// brighter or darker than it, and 0 unless that is over the threshold.
#include "simd/simd.h"

#define UNROLLED_FOR _Pragma("GCC unroll 16") for

typedef struct {
  int64_t threshold;
} fast_params;

static const pc_field fields[] = {PC_FIELD(fast_params, threshold), {0}};

enum { RADIUS = 3, SIDE = 2 * RADIUS + 1, CIRCLE = 16, BATCH = 64 };

// The pixels of the circles around a vector of centres; `top` is RADIUS rows above those.
PC_INLINE vint on_circle(const uint8_t *top, int64_t stride, int index) {
  static const int8_t across[CIRCLE] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  return v_load(top + (RADIUS + across[(index + 4) % CIRCLE]) * stride + across[index % CIRCLE]);
}

PC_INLINE vint excess(vint centre, vint brightest, vint darkest) {
  return u8_max(u8_sub_sat(brightest, centre), u8_sub_sat(centre, darkest));
}

// An arc of 9 holds one of any two opposite pixels.
PC_INLINE bool may_have_corner(const uint8_t *top, int64_t stride, vint threshold) {
  const vint below = on_circle(top, stride, 0), above = on_circle(top, stride, CIRCLE / 2);
  vint brightest = u8_max(below, above), darkest = u8_min(below, above);
  UNROLLED_FOR (int i = 2; i < CIRCLE / 2; i += 2) {
    const vint a = on_circle(top, stride, i), b = on_circle(top, stride, i + CIRCLE / 2);
    brightest = u8_min(brightest, u8_max(a, b)), darkest = u8_max(darkest, u8_min(a, b));
  }
  return v_any(u8_sub_sat(excess(v_load(top + RADIUS * stride), brightest, darkest), threshold));
}

PC_INLINE vint lesser_if(bool is_bright, vint a, vint b) {
  return is_bright ? u8_min(a, b) : u8_max(a, b);
}

// The least pixel of the brightest arc, or the reverse. Neighbouring arcs share runs of 8.
PC_INLINE vint best_arc(const uint8_t *top, int64_t stride, bool is_bright) {
  vint twos[8], fours[8], best = u8_splat(is_bright ? 0 : 255);
  UNROLLED_FOR (int i = 0; i < 8; i++)
    twos[i] =
        lesser_if(is_bright, on_circle(top, stride, 2 * i + 1), on_circle(top, stride, 2 * i + 2));
  UNROLLED_FOR (int i = 0; i < 8; i++)
    fours[i] = lesser_if(is_bright, twos[i], twos[(i + 1) % 8]);
  UNROLLED_FOR (int i = 0; i < 8; i++) {
    const vint end =
        lesser_if(!is_bright, on_circle(top, stride, 2 * i), on_circle(top, stride, 2 * i + 9));
    const vint eight = lesser_if(is_bright, fours[i], fours[(i + 2) % 8]);
    best = lesser_if(!is_bright, best, lesser_if(is_bright, eight, end));
  }
  return best;
}

PC_INLINE vint most_around(const uint8_t *centres, int64_t stride) {
  vint most = v_zero();
  UNROLLED_FOR (int i = 0; i < 9; i++)
    if (i != 4)
      most = u8_max(most, v_load(centres + (i / 3 - 1) * stride + i % 3 - 1));
  return most;
}

// Makes `count` values, which fill at least a vector: the strengths over `level`, or with `peaks`
// those of a map that are also over all their neighbours. Vectors that may have one are noted
// first, since a branch on each would often be mispredicted.
PC_INLINE void sparse_row(const uint8_t *top, int64_t stride, int64_t count, int level,
                          uint8_t *out, bool peaks) {
  const vint threshold = u8_splat(level);
  const uint8_t *centres = top + RADIUS * stride;
  const int64_t last = count - U8_LANES;
  for (int64_t first = 0; first < count; first += BATCH * U8_LANES) {
    uint64_t noted = 0;
    for (int64_t x = first + (pc_min(pc_divide_up(count - first, U8_LANES), BATCH) - 1) * U8_LANES;
         x >= first; x -= U8_LANES) {
      const int64_t at = pc_min(x, last);
      noted = 2 * noted +
              (peaks ? v_any(v_load(centres + at)) : may_have_corner(top + at, stride, threshold));
      v_store(out + at, v_zero());
    }
    for (; noted; noted &= noted - 1) {
      const int64_t at = pc_min(first + __builtin_ctzll(noted) * U8_LANES, last);
      const vint own = v_load(centres + at);
      const vint strength =
          peaks ? own
                : excess(own, best_arc(top + at, stride, true), best_arc(top + at, stride, false));
      const vint bar = peaks ? u8_max(threshold, most_around(centres + at, stride)) : threshold;
      v_store(out + at, v_and(strength, u8_gt(strength, bar)));
    }
  }
}

PC_FUNCTION(fast_row, const uint8_t *top, int64_t stride, int64_t count, int level, uint8_t *out) {
  sparse_row(top, stride, count, level, out, false);
}

PC_FUNCTION(fast_peaks_row, const uint8_t *top, int64_t stride, int64_t count, int level,
            uint8_t *out) {
  sparse_row(top, stride, count, level, out, true);
}

typedef void row_function(const uint8_t *top, int64_t stride, int64_t count, int level,
                          uint8_t *out);

typedef struct {
  row_function *row;
  int reach;
} stage;

// Corners lie at least RADIUS inside the image, so no border is ever read.
static void map_rows(const pc_job *job, const pc_window *window) {
  const stage *how = job->variant;
  const pc_view *src = job->in[0];
  const int64_t width = src->shape[1], count = width - 2 * RADIUS, stride = src->stride[0];
  const int level = ((const fast_params *)job->params)->threshold;
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    uint8_t *out = pc_row(job->out[0], y);
    if (y < RADIUS || y >= src->shape[0] - RADIUS || count < 1) {
      memset(out, 0, width);
      continue;
    }
    memset(out, 0, RADIUS), memset(out + width - RADIUS, 0, RADIUS);
    if (count >= U8_LANES) {
      how->row((const uint8_t *)pc_row(src, y - RADIUS) + RADIUS, stride, count, level,
               out + RADIUS);
      continue;
    }
    uint8_t widened[SIDE][U8_LANES + 2 * RADIUS] = {0}, made[U8_LANES];
    for (int down = -how->reach; down <= how->reach; down++)
      copy_short(widened[RADIUS + down], pc_row(src, y + down), width);
    how->row((const uint8_t *)widened + RADIUS, sizeof *widened, U8_LANES, level, made);
    copy_short(out + RADIUS, made, count);
  }
}

PC_KERNELS({"fast_strengths", map_rows, &(stage){fast_row, RADIUS}, fields, sizeof(fast_params)},
           {"fast_peaks", map_rows, &(stage){fast_peaks_row, 1}, fields, sizeof(fast_params)});
