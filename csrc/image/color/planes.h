// The row driver of the colour family. It finds the rows of each plane, and hands them to a
// kernel's loop in whole blocks of pixels.
#pragma once

#include "image/color/interleave.h"

enum { BLOCK = U8_LANES, MAX_PLANES = 4, SOURCE = 0, TARGET = 1 };

// Where row y of a plane lies in its array. In the order of Storage in planes.py.
typedef enum {
  IN_ROWS,      // row `first + y`
  IN_HALF_ROWS, // half-row `first + y`
  IN_LAYER,     // `array[first][y]`
} plane_storage;

// The arrays have MAX_PLANES entries for the source, and then as many for the target.
typedef struct {
  int64_t height, width;
  int64_t planes[2];
  int64_t operand[2 * MAX_PLANES];
  int64_t storage[2 * MAX_PLANES];
  int64_t first[2 * MAX_PLANES];
  int64_t pair_bytes[2 * MAX_PLANES]; // what two neighbouring pixels take
  int64_t halved[2 * MAX_PLANES];     // 1 if two rows of pixels share each row
} plane_params;

// For a kernel's parameters that start with a `plane_params`.
#define PLANE_FIELDS                                                                               \
  PC_FIELD(plane_params, height), PC_FIELD(plane_params, width), PC_FIELD(plane_params, planes),   \
      PC_FIELD(plane_params, operand), PC_FIELD(plane_params, storage),                            \
      PC_FIELD(plane_params, first), PC_FIELD(plane_params, pair_bytes),                           \
      PC_FIELD(plane_params, halved)

// Pointers, indexed by SOURCE or TARGET, row and plane. The second row is set only if a plane is
// halved, and may equal the first.
typedef struct {
  uint8_t *at[2][2][MAX_PLANES];
  bool streams; // stores to the first row of the first plane may go around the cache
} plane_rows;

// Does the pixels from `start` to `stop`, which are a whole number of blocks apart.
typedef void block_loop(const void *context, const plane_rows *rows, int64_t start, int64_t stop);

// These loops do so much arithmetic that the processor does not issue their loads early enough, so
// they prefetch.
PC_INLINE void prefetch_block(const uint8_t *block, int pixel_bytes) {
  enum { AHEAD = 2048, LINE = 64 };
  for (int at = 0; VECTOR_BYTES < 64 && at < BLOCK * pixel_bytes; at += LINE)
    __builtin_prefetch((const void *)((uintptr_t)block + AHEAD + at));
}

// As PC_SYMBOL, for a function that files of either float width call.
#define COLOR_SYMBOL(name)                                                                         \
  __asm__(PC_STRING(__USER_LABEL_PREFIX__) PC_STRING(PC_JOIN(name, , PC_ISA)))

// A target with a halved plane is made whole, on the pool.
void walk_planes(const pc_job *job, const pc_window *window, block_loop *loop, const void *context)
    COLOR_SYMBOL(walk_planes);
