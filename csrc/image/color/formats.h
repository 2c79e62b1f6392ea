// Reading and writing a block of pixels in each arrangement.
#pragma once

#include "image/color/planes.h"

// In the order of Arrangement in formats.py. Formats that differ only in the order of their
// channels share an arrangement, and a `swap` flag tells them apart.
typedef enum {
  GRAY,
  PACKED_RGB,
  PACKED_RGBA,
  PLANAR_444,
  PACKED_422, // swapped: chroma before luma
  PLANAR_422,
  PLANAR_420,
  SEMIPLANAR_420, // swapped: V before U
} arrangement;

PC_INLINE bool is_rgb(arrangement a) { return a == PACKED_RGB || a == PACKED_RGBA; }
PC_INLINE int rgb_bytes(arrangement a) { return a == PACKED_RGB ? 3 : 4; }
PC_INLINE bool is_yuv(arrangement a) { return a >= PLANAR_444; }
PC_INLINE bool is_subsampled(arrangement a) { return a >= PACKED_422; }
PC_INLINE bool is_420(arrangement a) { return a >= PLANAR_420; }

// A vector for each channel. Subsampled chroma is all in `c[1]`, as U and V for each pixel pair.
typedef struct {
  vint c[4];
} pixels;

static const uint8_t PAIR_ORDERS[2][16] = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                                           {1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14}};

// What `read_pixels` and `write_pixels` take as `swap`.
PC_INLINE vint prepare_swap(arrangement a, bool swapped) {
  return a == SEMIPLANAR_420 ? v_load_block(PAIR_ORDERS[swapped]) : u8_splat(swapped ? 255 : 0);
}

PC_INLINE void swap_where(vint mask, vint *a, vint *b) {
  const vint first = *a;
  *a = v_select(mask, *b, first);
  *b = v_select(mask, first, *b);
}

PC_INLINE pixels read_pixels(arrangement a, vint swap, const plane_rows *rows, int row, int64_t x) {
  const uint8_t *first = rows->at[SOURCE][row][0];
  uint8_t *const *chroma = rows->at[SOURCE][is_420(a) ? 0 : row] + 1;
  pixels p = {{v_zero(), v_zero(), v_zero(), u8_splat(255)}};
  if (is_rgb(a)) {
    prefetch_block(first + rgb_bytes(a) * x, rgb_bytes(a));
    load_channels(p.c, first + rgb_bytes(a) * x, rgb_bytes(a), 1);
  } else if (a == PACKED_422) {
    load_channels(p.c, first + 2 * x, 2, 1);
    swap_where(swap, &p.c[0], &p.c[1]);
  } else {
    p.c[0] = v_load(first + x);
  }
  if (a == PLANAR_444) {
    p.c[1] = v_load(chroma[0] + x);
    p.c[2] = v_load(chroma[1] + x);
  } else if (a == PLANAR_422 || a == PLANAR_420) {
    p.c[1] = v_or(i16_load_u8(chroma[0] + (x >> 1)), i16_shl(i16_load_u8(chroma[1] + (x >> 1)), 8));
  } else if (a == SEMIPLANAR_420) {
    p.c[1] = u8_lookup(v_load(chroma[0] + x), swap);
  }
  return p;
}

PC_INLINE void write_pixels(arrangement a, vint swap, const plane_rows *rows, int row, int64_t x,
                            pixels p) {
  uint8_t *first = rows->at[TARGET][row][0], *const *chroma = rows->at[TARGET][row] + 1;
  if (is_rgb(a)) {
    store_channels(first + rgb_bytes(a) * x, p.c, rgb_bytes(a), 1, false);
  } else if (a == PACKED_422) {
    swap_where(swap, &p.c[0], &p.c[1]);
    store_channels(first + 2 * x, p.c, 2, 1, false);
  } else {
    v_store(first + x, p.c[0]);
  }
  if (a == PLANAR_444) {
    v_store(chroma[0] + x, p.c[1]);
    v_store(chroma[1] + x, p.c[2]);
  } else if (a == PLANAR_420 && row == 0) {
    u8_store_apart(chroma[0] + (x >> 1), chroma[1] + (x >> 1), p.c[1]);
  } else if (a == SEMIPLANAR_420 && row == 0) {
    v_store(chroma[0] + x, u8_lookup(p.c[1], swap));
  }
}
