// The horizontal half of a resize, as a table. A row is made in pieces of a few values. Each term
// of a piece loads PIECE bytes of the source row, and a lookup puts its taps in their lanes.
#pragma once

#include "image/resize/pieces.h"
#include "image/resize/taps.h"

enum { MAX_TAPS = 16 }; // of a pixel, along each axis

// The inputs are the source and a dummy constant. Packed data is cached with a kernel's constant
// inputs, so the table needs one.
typedef struct {
  int64_t interpolation;
  int64_t taps[2]; // the most that a pixel has, down and across
} resize_params;

static const pc_field resize_fields[] = {
    PC_FIELD(resize_params, interpolation), PC_FIELD(resize_params, taps), {0}};

typedef struct {
  resized_axis axis;
  int channels, itemsize;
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

column_plan plan_columns(const pc_job *job) PC_SYMBOL(plan_columns);
void pack_columns(const pc_job *job, void *packed) PC_SYMBOL(pack_columns);

PC_INLINE int64_t table_size(const column_plan *plan) {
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
