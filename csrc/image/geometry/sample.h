// Reading an image at arbitrary points. A kernel says where each output pixel lies in the source,
// a run at a time; the driver in sample.c deals with borders and interpolates.
#pragma once

#include "image/geometry/points.h"

typedef struct {
  int64_t bilinear, border;
} sample_params;

static const pc_field sample_fields[] = {
    PC_FIELD(sample_params, bilinear), PC_FIELD(sample_params, border), {0}};

// The last input is the border value, as one pixel.
enum { SOURCE, FIRST_OWN_INPUT };

PC_INLINE split split_of(const pc_job *job) {
  const pc_dtype dtype = job->in[SOURCE]->dtype;
  if (!((const sample_params *)job->params)->bilinear)
    return SPLIT_NEAREST;
  return dtype == PC_U8 ? SPLIT_FIXED : dtype == PC_F64 ? SPLIT_DOUBLE : SPLIT_SINGLE;
}

PC_INLINE bool has_float_fractions(split how) { return how == SPLIT_SINGLE || how == SPLIT_DOUBLE; }

typedef struct {
  void *context;
  // Fills in `count` points from output pixel (x, y). Both x and count are multiples of GROUP, so
  // the last points may lie past the end of the row.
  void (*locate)(void *context, points *run, int64_t x, int64_t y, int count, const interior *inner,
                 split how);
  // One coordinate, for the rare points that are far outside. For nearest, it is no tie.
  double (*coordinate)(const void *context, int64_t x, int64_t y, int axis);
} locator;

void sample_window(const pc_job *job, const pc_window *window, const locator *where)
    PC_SYMBOL(sample_window);

void prepare_sampling(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_sampling);
