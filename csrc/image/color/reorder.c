// color_convert from gray or RGB to RGB, for items of 2, 4 or 8 bytes. It only moves their bits.
//
// Build: VBMI and VNNI
#include "image/color/formats.h"
#include "image/pixel_types.h"
#include "simd/splat.h"

typedef struct {
  plane_params planes;
  int64_t channels[2];
  int64_t swaps; // red and blue
  double white;  // a new alpha
} reorder_params;

static const pc_field FIELDS[] = {PLANE_FIELDS,
                                  PC_FIELD(reorder_params, channels),
                                  PC_FIELD(reorder_params, swaps),
                                  PC_FIELD(reorder_params, white),
                                  {0}};

typedef struct {
  const reorder_params *params;
  int size;
  _Alignas(8) char alpha[8];
} reordering_run;

PC_INLINE void move(int size, int from_count, int to_count, const reordering_run *run,
                    const plane_rows *rows, int64_t start, int64_t stop) {
  const uint8_t *from = rows->at[SOURCE][0][0];
  uint8_t *to = rows->at[TARGET][0][0];
  const vint alpha = splat_element(run->alpha, size);
  const vint swaps = u8_splat(run->params->swaps ? 255 : 0);
  const bool streams = rows->streams;
  for (int64_t at = start * size; at < stop * size; at += VECTOR_BYTES) {
    vint c[4] = {[3] = alpha};
    prefetch_block(from + at * from_count, from_count);
    if (from_count == 1) {
      c[0] = c[1] = c[2] = v_load(from + at);
    } else {
      load_channels(c, from + at * from_count, from_count, size);
      swap_where(swaps, &c[0], &c[2]);
    }
    store_channels(to + at * to_count, c, to_count, size, streams);
  }
}

PC_INLINE void move_items(int size, const reordering_run *run, const plane_rows *rows,
                          int64_t start, int64_t stop) {
  const int from = run->params->channels[SOURCE], to = run->params->channels[TARGET];
#pragma GCC unroll 2
  for (int known = 3; known <= 4; known++)
    if (to == known && from == 1)
      move(size, 1, known, run, rows, start, stop);
    else if (to == known && from == 3)
      move(size, 3, known, run, rows, start, stop);
    else if (to == known)
      move(size, 4, known, run, rows, start, stop);
}

PC_FUNCTION(reorder_blocks, const void *given, const plane_rows *rows, int64_t start,
            int64_t stop) {
  const reordering_run *run = given;
  if (run->size == 2)
    move_items(2, run, rows, start, stop);
  else if (run->size == 4)
    move_items(4, run, rows, start, stop);
  else
    move_items(8, run, rows, start, stop);
}

static void reorder(const pc_job *job, const pc_window *window) {
  reordering_run run = {job->params, job->in[0]->itemsize};
  convert_pixels(run.alpha, job->in[0]->dtype, &run.params->white, PC_F64, 1);
  walk_planes(job, window, reorder_blocks, &run);
}

PC_KERNELS({"color_reorder", reorder, NULL, FIELDS, sizeof(reorder_params)});
