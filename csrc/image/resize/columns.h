// The horizontal half of a resize, as a table. A row is made in pieces of a few values. Each term
// of a piece loads PIECE bytes of the source row, and a lookup puts its taps in their lanes.
#pragma once

#include "image/resize/pieces.h"
#include "image/resize/taps.h"

enum { MAX_TAPS = 16 }; // of a pixel, along each axis

typedef struct {
  resized_axis axis;
  int64_t source_width, width; // of the operands
  int channels, itemsize;
  pc_dtype dtype;
  int lane_size;     // in bytes
  int taps_per_term; // two for uint8, whose lanes hold pairs of 16-bit values
  int terms;         // for each piece
  int piece;         // how many values it makes
  int64_t vectors;   // in a row, of PIECES pieces each
} column_plan;

// Each array has an entry for each term of each vector.
typedef struct {
  uint8_t (*lookups)[VECTOR_BYTES];
  char (*weights)[VECTOR_BYTES]; // none for NEAREST
  int32_t (*offsets)[PIECES];
} column_table;

// The taps of one output pixel. A weight has the bits of a float, or is in fixed point.
typedef struct {
  int32_t first, count;
  union {
    int32_t weights[MAX_TAPS];
    float reals[MAX_TAPS];
  };
} pixel_taps;

// A piece cannot hold the taps of such a pixel, so the table only has its `pixel_taps`.
PC_INLINE bool has_wide_pixels(const column_plan *plan) {
  return plan->axis.kind == NEAREST ? plan->channels * plan->itemsize > BLOCK : plan->channels > 4;
}

column_plan plan_columns(const pc_job *job) PC_SYMBOL(plan_columns);
void pack_columns(const pc_job *job, void *packed) PC_SYMBOL(pack_columns);

PC_INLINE int64_t table_size(const column_plan *plan) {
  if (has_wide_pixels(plan))
    return plan->width * sizeof(pixel_taps);
  const int64_t entry = VECTOR_BYTES * (plan->axis.kind == NEAREST ? 1 : 2) + 4 * PIECES;
  return plan->vectors * plan->terms * entry;
}

// The table from one vector on.
PC_INLINE column_table open_table(const column_plan *plan, const void *packed, int64_t vector) {
  const int64_t entries = plan->vectors * plan->terms, skipped = vector * plan->terms;
  char (*vectors)[VECTOR_BYTES] = (void *)packed;
  int32_t (*offsets)[PIECES] = (void *)(vectors + entries * (plan->axis.kind == NEAREST ? 1 : 2));
  return (column_table){(void *)(vectors + skipped),
                        plan->axis.kind == NEAREST ? NULL : vectors + entries + skipped,
                        offsets + skipped};
}

// A row of which a whole piece can be loaded. A shorter one is copied to `spare`.
PC_INLINE const char *loadable_row(const pc_view *source, int64_t y, char spare[PIECE]) {
  const int64_t bytes = source->shape[1] * pc_pixel_size(source);
  if (bytes >= PIECE)
    return pc_row(source, y);
  copy_short(spare, pc_row(source, y), bytes);
  return spare;
}
