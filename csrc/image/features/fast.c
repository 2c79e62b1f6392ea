// FAST 9 of 16, as maps. A pixel's strength is the most by which a whole arc of its circle is
// brighter or darker than it, and 0 unless that is over the threshold.
//
// Build: 32-byte vectors
#include "simd/simd.h"

#define UNROLLED_FOR _Pragma("GCC unroll 16") for

typedef struct {
  int64_t threshold;
} fast_params;

static const pc_field fields[] = {PC_FIELD(fast_params, threshold), {0}};

enum { RADIUS = 3, CIRCLE = 16, BATCH = 64, CALM_PIXELS = 128 };

// A vector of centres, or with AVX-512 its first `count`.
typedef struct {
  const uint8_t *first;
  int64_t stride, count;
} centres;

PC_INLINE vint pixels_at(centres c, int down, int across) {
  const uint8_t *pixels = c.first + down * c.stride + across;
#ifdef PC_AVX512
  if (c.count < U8_LANES)
    return X86(maskz_loadu_epi8)((UINT64_C(1) << c.count) - 1, pixels);
#endif
  return v_load(pixels);
}

PC_INLINE vint on_circle(centres c, int index) {
  static const int8_t across[CIRCLE] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  return pixels_at(c, across[(index + 4) % CIRCLE], across[index % CIRCLE]);
}

PC_INLINE vint excess(vint centre, vint brightest, vint darkest) {
  return u8_max(u8_sub_sat(brightest, centre), u8_sub_sat(centre, darkest));
}

// An arc of 9 holds one of any two opposite pixels.
PC_INLINE bool may_have_corner(centres c, vint threshold) {
  const vint below = on_circle(c, 0), above = on_circle(c, CIRCLE / 2);
  vint brightest = u8_max(below, above), darkest = u8_min(below, above);
  UNROLLED_FOR (int i = 2; i < CIRCLE / 2; i += 2) {
    const vint a = on_circle(c, i), b = on_circle(c, i + CIRCLE / 2);
    brightest = u8_min(brightest, u8_max(a, b)), darkest = u8_max(darkest, u8_min(a, b));
  }
  return v_any(u8_sub_sat(excess(pixels_at(c, 0, 0), brightest, darkest), threshold));
}

PC_INLINE vint lesser_if(bool is_bright, vint a, vint b) {
  return is_bright ? u8_min(a, b) : u8_max(a, b);
}

// The least pixel of the brightest arc, or the reverse. Neighbouring arcs share runs of 8.
PC_INLINE vint best_arc(centres c, bool is_bright) {
  vint twos[8], fours[8], best = u8_splat(is_bright ? 0 : 255);
  UNROLLED_FOR (int i = 0; i < 8; i++)
    twos[i] = lesser_if(is_bright, on_circle(c, 2 * i + 1), on_circle(c, 2 * i + 2));
  UNROLLED_FOR (int i = 0; i < 8; i++)
    fours[i] = lesser_if(is_bright, twos[i], twos[(i + 1) % 8]);
  UNROLLED_FOR (int i = 0; i < 8; i++) {
    const vint end = lesser_if(!is_bright, on_circle(c, 2 * i), on_circle(c, 2 * i + 9));
    const vint eight = lesser_if(is_bright, fours[i], fours[(i + 2) % 8]);
    best = lesser_if(!is_bright, best, lesser_if(is_bright, eight, end));
  }
  return best;
}

PC_INLINE vint most_around(centres c) {
  vint most = v_zero();
  UNROLLED_FOR (int i = 0; i < 9; i++)
    if (i != 4)
      most = u8_max(most, pixels_at(c, i / 3 - 1, i % 3 - 1));
  return most;
}

// The strength of each centre where it is over the threshold, and else 0. With `peaks` the input is
// already a map of strengths, and a survivor must also exceed all its neighbours.
PC_INLINE vint survivors(centres c, vint threshold, bool peaks) {
  const vint own = pixels_at(c, 0, 0);
  const vint strength = peaks ? own : excess(own, best_arc(c, true), best_arc(c, false));
  return v_and(strength, u8_gt(strength, peaks ? u8_max(threshold, most_around(c)) : threshold));
}

PC_INLINE bool may_survive(centres c, vint threshold, bool peaks) {
  return peaks ? v_any(pixels_at(c, 0, 0)) : may_have_corner(c, threshold);
}

// Whether a few vectors of pixels all fail the cheapest test, as they do in a flat part of the
// picture.
PC_INLINE bool is_calm(const uint8_t *row, int64_t stride, vint threshold, bool peaks) {
  vint most = v_zero();
  UNROLLED_FOR (int x = 0; x < CALM_PIXELS; x += U8_LANES) {
    const centres c = {row + x, stride, U8_LANES};
    vint change = pixels_at(c, 0, 0);
    if (!peaks) {
      const vint below = on_circle(c, 0), above = on_circle(c, CIRCLE / 2);
      change = excess(change, u8_max(below, above), u8_min(below, above));
    }
    most = u8_max(most, change);
  }
  return !v_any(u8_sub_sat(most, threshold));
}

// Clears the calm start of a whole row, and returns its length. Only columns are compared, so it
// may begin at the edge, where vectors are more often aligned.
PC_INLINE int64_t clear_calm(const uint8_t *row, int64_t stride, int64_t width, vint threshold,
                             uint8_t *out, bool peaks) {
  int64_t cleared = 0;
  while (cleared < width && width >= CALM_PIXELS) {
    const int64_t first = pc_min(cleared, width - CALM_PIXELS);
    if (!is_calm(row + first, stride, threshold, peaks))
      break;
    UNROLLED_FOR (int x = 0; x < CALM_PIXELS; x += U8_LANES)
      v_store(out + first + x, v_zero());
    cleared = first + CALM_PIXELS;
  }
  return cleared;
}

// For at least a vector. Those that may have a survivor are noted first, since a branch on each
// would often be mispredicted.
PC_INLINE void long_row(const uint8_t *row, int64_t stride, int64_t count, vint threshold,
                        uint8_t *out, bool peaks) {
  const int64_t last = count - U8_LANES;
  for (int64_t first = 0; first < count; first += BATCH * U8_LANES) {
    uint64_t noted = 0;
    for (int64_t x = first + (pc_min(pc_divide_up(count - first, U8_LANES), BATCH) - 1) * U8_LANES;
         x >= first; x -= U8_LANES) {
      const int64_t at = pc_min(x, last);
      noted = 2 * noted + may_survive((centres){row + at, stride, U8_LANES}, threshold, peaks);
      v_store(out + at, v_zero());
    }
    for (; noted; noted &= noted - 1) {
      const int64_t at = pc_min(first + __builtin_ctzll(noted) * U8_LANES, last);
      v_store(out + at, survivors((centres){row + at, stride, U8_LANES}, threshold, peaks));
    }
  }
}

PC_INLINE void short_row(centres c, vint threshold, uint8_t *out, bool peaks) {
#ifdef PC_AVX512
  const vint found = may_survive(c, threshold, peaks) ? survivors(c, threshold, peaks) : v_zero();
  X86(mask_storeu_epi8)(out, (UINT64_C(1) << c.count) - 1, found);
#else
  const int reach = peaks ? 1 : RADIUS;
  uint8_t widened[2 * RADIUS + 1][U8_LANES + 2 * RADIUS] = {0};
  for (int down = -reach; down <= reach; down++)
    copy_short(widened[RADIUS + down], c.first + down * c.stride - RADIUS, c.count + 2 * RADIUS);
  const vint found =
      survivors((centres){widened[RADIUS] + RADIUS, sizeof *widened, U8_LANES}, threshold, peaks);
  copy_short(out, &found, c.count);
#endif
}

// Corners lie at least RADIUS inside the image, so no border is ever read.
PC_INLINE void map_rows(const pc_job *job, const pc_window *window, bool peaks) {
  const pc_view *src = job->in[0];
  const int64_t width = src->shape[1], count = width - 2 * RADIUS, stride = src->stride[0];
  const vint threshold = u8_splat(((const fast_params *)job->params)->threshold);
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    uint8_t *out = pc_row(job->out[0], y);
    if (y < RADIUS || y >= src->shape[0] - RADIUS || count < 1) {
      memset(out, 0, width);
      continue;
    }
    memset(out, 0, RADIUS), memset(out + width - RADIUS, 0, RADIUS);
    const uint8_t *row = pc_row(src, y);
    const int64_t calm = clear_calm(row, stride, width, threshold, out, peaks);
    const int64_t first = pc_max(pc_min(calm, width - RADIUS - U8_LANES), RADIUS);
    if (count < U8_LANES)
      short_row((centres){row + RADIUS, stride, count}, threshold, out + RADIUS, peaks);
    else if (calm < width)
      long_row(row + first, stride, width - RADIUS - first, threshold, out + first, peaks);
  }
}

PC_FUNCTION(fast_strengths, const pc_job *job, const pc_window *window) {
  map_rows(job, window, false);
}
PC_FUNCTION(fast_peaks, const pc_job *job, const pc_window *window) { map_rows(job, window, true); }

PC_KERNELS({"fast_strengths", fast_strengths, NULL, fields, sizeof(fast_params)},
           {"fast_peaks", fast_peaks, NULL, fields, sizeof(fast_params)});
