// Nearest-neighbour resizing: each piece of a row is one lookup.
//
// Build: VBMI and VNNI
#include "image/resize/columns.h"

PC_INLINE void pick_vector(char *out, const char *row, column_table table, int64_t vector,
                           int64_t piece_size) {
  prefetch(row, table.offsets[vector][0] + BYTES_AHEAD);
  prefetch(out, BYTES_AHEAD);
  store_pieces(out, piece_size,
               pick_pieces(row, table.offsets[vector], v_load(table.lookups[vector])));
}

// Writes bytes `start` to `stop` of a row. A vector that would store outside them goes through a
// buffer.
PC_INLINE void pick_row(char *out, const char *row, column_table table, int64_t start, int64_t stop,
                        int64_t piece_size) {
  const int64_t step = PIECES * piece_size, stored = step - piece_size + PIECE;
  int64_t vector = start / step, at = vector * step;
  while (at < stop) {
    if (at < start || at + stored > stop) {
      char spare[VECTOR_BYTES];
      pick_vector(spare, row, table, vector++, piece_size);
      const int64_t first = pc_max(at, start);
      copy_short(out + first, spare + (first - at), pc_min(at + step, stop) - first);
      at += step;
    }
#pragma GCC unroll 2
    for (; at <= stop - stored; at += step)
      pick_vector(out + at, row, table, vector++, piece_size);
  }
}

PC_INLINE void copy_pixels(char *out, const char *row, const pixel_taps *pixels,
                           const pc_window *window, int64_t size) {
  for (int64_t x = window->start[1], stop = window->stop[1]; x < stop; x++)
    copy_short(out + x * size, row + pixels[x].first * size, size);
}

PC_FUNCTION(resize_nearest, const pc_job *job, const pc_window *window) {
  const pc_view *source = job->in[0], *result = job->out[0];
  const column_plan plan = plan_columns(job);
  const column_table table =
      has_wide_pixels(&plan) ? (column_table){0} : open_table(&plan, job->packed, 0);
  const int size = pc_pixel_size(source), piece_size = plan.piece * plan.itemsize;
  const int64_t start = window->start[1] * size, stop = window->stop[1] * size;
  char spare[PIECE] = {0};
  for (int64_t y = window->start[0], previous = -1; y < window->stop[0]; y++) {
    const int64_t from = taps_at(axis_of(job, 0), y).first;
    char *out = pc_row(result, y);
    if (from == previous)
      memcpy(out + start, (char *)pc_row(result, y - 1) + start, stop - start);
    else if (has_wide_pixels(&plan))
      copy_pixels(out, pc_row(source, from), job->packed, window, size);
    else if (piece_size == PIECE)
      pick_row(out, loadable_row(source, from, spare), table, start, stop, PIECE);
    else
      pick_row(out, loadable_row(source, from, spare), table, start, stop, piece_size);
    previous = from;
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const column_plan plan = plan_columns(job);
  needs->packed = table_size(&plan);
}

PC_KERNELS({"resize_nearest", resize_nearest, NULL, resize_fields, sizeof(resize_params), prepare,
            pack_columns});
