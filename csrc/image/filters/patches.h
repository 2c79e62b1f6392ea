// Patches: copies of the source at an image's left or right edge, with the border around them.
#pragma once

#include "image/filters/stencil.h"

typedef struct {
  char *data;
  int64_t stride, pixel;         // in bytes
  int64_t before, inside, after; // in pixels
  int64_t *outside; // for each border pixel, the bytes from the first inside to what it stands for
} patch;

PC_INLINE void fill_vectors(char *target, int64_t bytes, vint value) {
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES)
    v_store(target + at, value);
}

// Repeats the pixel at the start of a row.
PC_INLINE void repeat_pixel(char *row, int64_t pixel, int64_t bytes) {
  for (int64_t done = pixel; done < bytes; done *= 2)
    copy_short(row + done, row, pc_min(done, bytes - done));
}

PC_INLINE const char *border_pixel(const pc_job *job) { return job->in[job->inputs - 1]->data; }

// A patch of `count` pixels from column `first`.
PC_INLINE void place_patch(patch *p, int64_t first, int64_t count, int64_t width,
                           pc_border border) {
  p->before = pc_max(-first, 0);
  p->after = pc_max(first + count - width, 0);
  p->inside = count - p->before - p->after;
  for (int64_t k = 0; k < p->before + p->after; k++) {
    const int64_t column = first + (k < p->before ? k : k + p->inside);
    p->outside[k] = (pc_border_index(column, width, border) - first - p->before) * p->pixel;
  }
}

// Copies the border pixels. The inner loop runs over rows, so that it is long and copies a constant
// size.
PC_INLINE void copy_borders(const patch *p, const char *const sources[], int64_t rows,
                            int64_t pixel) {
  const int64_t stride = p->stride;
  for (int64_t k = 0; k < p->before + p->after; k++) {
    char *target = p->data + (k < p->before ? k : k + p->inside) * pixel;
    const int64_t offset = p->outside[k];
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows; r++)
      copy_short(target + r * stride, sources[r] + offset, pixel);
  }
}

// The sources point at the first pixel inside.
PC_INLINE void fill_borders(const patch *p, const char *const sources[], int64_t rows) {
  if (p->pixel == 1)
    copy_borders(p, sources, rows, 1);
  else if (p->pixel == 2)
    copy_borders(p, sources, rows, 2);
  else if (p->pixel == 3)
    copy_borders(p, sources, rows, 3);
  else if (p->pixel == 4)
    copy_borders(p, sources, rows, 4);
  else
    copy_borders(p, sources, rows, p->pixel);
}

// A constant border is already in place.
PC_INLINE void fill_patch(const patch *p, const char *const sources[], int64_t rows, int64_t ahead,
                          bool constant) {
  const int64_t bytes = p->inside * p->pixel, stride = p->stride, last = bytes - VECTOR_BYTES;
  char *target = p->data + p->before * p->pixel;
  if (last < 0)
    for (int64_t r = 0; r < rows; r++)
      copy_short(target + r * stride, sources[r], bytes);
  else
    OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES)
#pragma GCC unroll 4
      for (int64_t r = 0; r < rows; r++) {
        fetch((uintptr_t)sources[r], at + ahead, 1);
        v_store(target + r * stride + at, v_load(sources[r] + at));
      }
  if (!constant)
    fill_borders(p, sources, rows);
}
