// What the driver in sample.c shares with edges.c, which deals with the points that need a border.
#pragma once

#include "image/geometry/interpolate.h"
#include "image/geometry/sample.h"

// Many points of a small source lie at its edge. In a copy with a frame of the border value, this
// many pixels wide, they can be read as all others are.
enum { FRAME = 2 };

// Along an axis, a border that reflects or wraps repeats after `period`. Within one, index i stands
// for the lesser of i and `mirror - i`.
typedef struct {
  int32_t length, period, mirror;
  float per_index; // 1 / period
} folding;

typedef struct {
  raster source; // or its framed copy
  const locator *where;
  method mixing;
  split how;
  pc_border border;
  folding axes[2];
  interior inner;
  bool framed;
  int32_t last_x, last_offset; // of a point whose loads stay in the source
  const char *blank;           // a group of the border value
  char *spare;                 // for a group of pixels
  char *patch;                 // for four neighbours of each point of a group, and a block more
} sampler;

// Fills in what follows from the source and the border: `axes`, `inner` and the last point.
void survey_edges(sampler *self, const pc_view *image) PC_SYMBOL(survey_edges);

// Makes as many groups as it can interior or blank, instead of `at_edge`.
void settle_edges(const sampler *self, points *run) PC_SYMBOL(settle_edges);

// Any group. It starts at pixel `start` of the run, which is (x, y) of the output.
void sample_edge(const sampler *self, char *out, points *run, int start, int64_t x, int64_t y)
    PC_SYMBOL(sample_edge);
