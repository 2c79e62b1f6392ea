// Sobel's gradient, its magnitude, and the suppression of all but its ridges, in rolling rows.
#include "image/features/canny.h"
#include "image/features/sobel.h"

enum {
  TAN_22_5 = 27146, // in 16 fractional bits; OpenCV's value, which has 15
  ROW_UNITS = 12,   // 16-bit rows in `rolling_rows`
};

typedef struct {
  int16_t *smoothed, *differenced; // down the columns
  int16_t *gx[2], *gy[2];
  char *magnitudes[3]; // 16 bits each, or 32 if squared; zero outside the image
} rolling_rows;

int64_t canny_ridges_scratch(int64_t width) {
  return PC_ALIGNMENT + ROW_UNITS * padded_columns(width) * sizeof(int16_t);
}

// A sum divided by 16 and rounded half to even. It has wrapped, but an estimate of the quotient
// that is within 2047 restores its top bits.
PC_INLINE vint sixteenth(vint wrapped, vint estimate) {
  const vint rest = i16_sub(wrapped, i16_shl(estimate, 4));
  const vint odd = v_and(u16_shr(wrapped, 4), i16_splat(1));
  return i16_add(estimate, i16_shr(i16_add(i16_add(rest, odd), i16_splat(7)), 4));
}

PC_INLINE void filter_down(int size, const pc_view *src, int64_t y, int16_t *smoothed,
                           int16_t *differenced) {
  const int64_t width = src->shape[1];
  const uint8_t *lines[MOST_TAPS];
#pragma GCC unroll 7
  for (int k = 0; k < size; k++)
    lines[k] = pc_row(src, pc_clamp(y + k - size / 2, 0, src->shape[0] - 1));
  filter_columns(size, lines, width, smoothed, differenced);
  for (int k = 1; k <= size / 2; k++) {
    smoothed[-k] = smoothed[0], smoothed[width - 1 + k] = smoothed[width - 1];
    differenced[-k] = differenced[0], differenced[width - 1 + k] = differenced[width - 1];
  }
}

// Makes the gradient and magnitudes of row y, as the last of the rolling rows.
PC_INLINE void measure(int size, bool squared, const pc_view *src, int64_t y, rolling_rows rows) {
  const int64_t width = src->shape[1];
  filter_down(size, src, y, rows.smoothed, rows.differenced);
  for (int64_t x = 0; x < width; x += I16_LANES) {
    vint smoothed[MOST_TAPS], differenced[MOST_TAPS];
    const vint *s = load_taps(size, smoothed, rows.smoothed + x);
    const vint *d = load_taps(size, differenced, rows.differenced + x);
    vint gx = differentiate(size, s), gy = smooth(size, d);
    if (size == 7) {
      gx = sixteenth(gx, i16_shr(i16_add(rise_at(s, 2), rise_at(s, 1)), 2));
      gy = sixteenth(gy, i16_add(i16_add(sum_at(d, 1), d[0]), i16_shr(sum_at(d, 2), 1)));
    }
    v_store(rows.gx[1] + x, gx);
    v_store(rows.gy[1] + x, gy);
    if (squared) {
      const vint a = i16_zip0(v_spread(gx), v_spread(gy)), b = i16_zip1(v_spread(gx), v_spread(gy));
      v_store(rows.magnitudes[2] + 4 * x, i16_dot(a, a));
      v_store(rows.magnitudes[2] + 4 * x + VECTOR_BYTES, i16_dot(b, b));
    } else {
      v_store(rows.magnitudes[2] + 2 * x, i16_add(i16_abs(gx), i16_abs(gy)));
    }
  }
  const int bytes = squared ? 4 : 2;
  for (int v = 0; v < bytes; v++)
    v_store(rows.magnitudes[2] + bytes * width + v * VECTOR_BYTES, v_zero());
}

// Masks of the gradient's direction. `rising` tells the two diagonals apart.
typedef struct {
  vint slanted, upright, rising;
} directions;

PC_INLINE directions directions_of(vint gx, vint gy) {
  const vint across = i16_abs(gx), down = i16_abs(gy);
  const vint level = u16_mulhi(across, i16_splat(TAN_22_5));
  return (directions){i16_gt(down, level), i16_gt(down, i16_add(level, i16_add(across, across))),
                      i16_sign(v_xor(gx, gy))};
}

PC_INLINE vint widened(vint mask, int half) {
  return half ? i16_zip1(v_spread(mask), v_spread(mask)) : i16_zip0(v_spread(mask), v_spread(mask));
}

PC_INLINE vint larger(bool wide, vint a, vint b) { return wide ? i32_max(a, b) : i16_max(a, b); }
PC_INLINE vint exceeds(bool wide, vint a, vint b) { return wide ? i32_gt(a, b) : i16_gt(a, b); }
PC_INLINE vint less_one(bool wide, vint a) {
  return wide ? i32_add(a, i32_splat(-1)) : i16_add(a, i16_splat(-1));
}

// Where a magnitude is over `low` and its two neighbours along the gradient. It may equal the one
// to its right, or the one below.
PC_INLINE vint is_ridge(bool wide, rolling_rows rows, int64_t x, directions to, vint low) {
#define AT(row, dx) v_load(rows.magnitudes[row] + (x + (dx)) * (wide ? 4 : 2))
  const vint level = larger(wide, AT(1, -1), less_one(wide, AT(1, 1)));
  const vint upright = larger(wide, AT(0, 0), less_one(wide, AT(2, 0)));
  const vint diagonal =
      v_select(to.rising, larger(wide, AT(0, 1), AT(2, -1)), larger(wide, AT(0, -1), AT(2, 1)));
  const vint rival = v_select(to.upright, upright, v_select(to.slanted, diagonal, level));
  return exceeds(wide, AT(1, 0), larger(wide, rival, low));
#undef AT
}

// Sets one row's bit in a strip of each plane, for the middle of the rolling rows.
PC_INLINE void suppress(bool wide, rolling_rows rows, int64_t width, const canny_params *params,
                        int row, uint16_t *edges, uint16_t *weak) {
  const int bytes = wide ? 4 : 2;
  const vint low = wide ? i32_splat(params->low) : i16_splat(params->low);
  const vint high = wide ? i32_splat(params->high) : i16_splat(params->high);
  const vint bit = i16_splat((int16_t)(1 << row));
  for (int64_t pair = 0; pair < width; pair += 2 * TILE_COLUMNS) {
    vint most = v_load(rows.magnitudes[1] + pair * bytes);
#pragma GCC unroll 4
    for (int v = 1; v < bytes; v++)
      most = larger(wide, most, v_load(rows.magnitudes[1] + pair * bytes + v * VECTOR_BYTES));
    if (!v_any(exceeds(wide, most, low)))
      continue;
#pragma GCC unroll 2
    for (int tile = 0; tile < 2; tile++) {
      const int64_t x = pair + tile * TILE_COLUMNS;
      const directions to = directions_of(v_load(rows.gx[0] + x), v_load(rows.gy[0] + x));
      vint ridge[2], strong[2];
#pragma GCC unroll 2
      for (int half = 0; half <= wide; half++) {
        const directions part = {widened(to.slanted, half), widened(to.upright, half),
                                 widened(to.rising, half)};
        const int64_t at = x + half * I32_LANES;
        ridge[half] = is_ridge(wide, rows, at, wide ? part : to, low);
        strong[half] = exceeds(wide, v_load(rows.magnitudes[1] + at * bytes), high);
      }
      const vint found = v_and(wide ? i16_from_i32(ridge[0], ridge[1]) : ridge[0], bit);
      const vint sure = wide ? i16_from_i32(strong[0], strong[1]) : strong[0];
      v_store(edges + x, v_or(v_load(edges + x), v_and(found, sure)));
      v_store(weak + x, v_or(v_load(weak + x), v_clear(found, sure)));
    }
  }
}

PC_INLINE void measure_any(bool squared, int size, const pc_view *src, int64_t y,
                           rolling_rows rows) {
  if (y < 0 || y >= src->shape[0])
    memset(rows.magnitudes[2], 0, src->shape[1] * (squared ? 4 : 2));
  else if (size == 3)
    measure(3, squared, src, y, rows);
  else if (size == 5)
    measure(5, squared, src, y, rows);
  else
    measure(7, squared, src, y, rows);
}

PC_FUNCTION(canny_measure, const pc_view *src, const canny_params *params, int64_t y,
            const rolling_rows *rows) {
  if (params->squared)
    measure_any(true, params->size, src, y, *rows);
  else
    measure_any(false, params->size, src, y, *rows);
}

PC_INLINE rolling_rows rolled(rolling_rows r) {
  return (rolling_rows){r.smoothed,
                        r.differenced,
                        {r.gx[1], r.gx[0]},
                        {r.gy[1], r.gy[0]},
                        {r.magnitudes[1], r.magnitudes[2], r.magnitudes[0]}};
}

void canny_ridges(const pc_view *src, const canny_params *params, const canny_planes *planes,
                  strip_range strips, void *scratch) {
  const int64_t width = src->shape[1], n = padded_columns(width);
  memset(scratch, 0, canny_ridges_scratch(width));
  int16_t *at = (int16_t *)((char *)scratch + PC_ALIGNMENT);
  rolling_rows rows = {at,
                       at + n,
                       {at + 2 * n, at + 3 * n},
                       {at + 4 * n, at + 5 * n},
                       {(char *)(at + 6 * n), (char *)(at + 8 * n), (char *)(at + 10 * n)}};
  const int64_t first = strips.first * STRIP_ROWS;
  const int64_t stop = pc_min(strips.stop * STRIP_ROWS, src->shape[0]);
  for (int64_t y = first - 2; y < stop; y++) {
    rows = rolled(rows);
    canny_measure(src, params, y + 1, &rows);
    if (y < first)
      continue;
    uint16_t *edges = planes->edges + y / STRIP_ROWS * n, *weak = planes->weak + y / STRIP_ROWS * n;
    if (y % STRIP_ROWS == 0) {
      memset(edges - TILE_COLUMNS, 0, n * sizeof *edges);
      memset(weak - TILE_COLUMNS, 0, n * sizeof *weak);
    }
    if (params->squared)
      suppress(true, rows, width, params, y % STRIP_ROWS, edges, weak);
    else
      suppress(false, rows, width, params, y % STRIP_ROWS, edges, weak);
  }
}
