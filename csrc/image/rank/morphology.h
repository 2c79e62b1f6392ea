// What the methods of erosion and dilation share.
#pragma once

#include "image/filters/stencil.h"
#include "image/rank/folds.h"

typedef struct {
  int64_t height, width; // anchored at half of each
  int64_t mirrored;      // the footprint is turned half round its anchor
} morphology_params;

typedef struct {
  const pc_view *image, *out;
  const folds *folds;
  int64_t height, width;
  int64_t above, before; // the rows and columns of the footprint before its anchor
  int64_t pixel;         // bytes
} morphology;

// A small square footprint that is symmetric about both axes, and whose rows are centred runs. Each
// hexadecimal digit is how far a run reaches from the centre, from the top row to the middle one,
// which is whole. A 3x3 cross is 0x01, and 0 stands for any other footprint.
typedef int outline;
enum { LARGEST_RADIUS = 4 };

// Its `band` is NULL unless this outline has a filter. Any outline of a radius needs the same
// scratch.
stencil outline_filter(order by, outline shape) PC_SYMBOL(outline_filter);

int64_t rectangle_scratch(const morphology *m) PC_SYMBOL(rectangle_scratch);
void fold_rectangle(const morphology *m, const pc_window *window, char *scratch)
    PC_SYMBOL(fold_rectangle);

bool is_rectangle(const pc_view *footprint) PC_SYMBOL(is_rectangle);
// The footprint is square, and its side odd and small enough.
outline outline_of(const pc_view *footprint) PC_SYMBOL(outline_of);
int64_t footprint_scratch(const morphology *m) PC_SYMBOL(footprint_scratch);
void fold_footprint(const morphology *m, const pc_view *footprint, bool mirrored,
                    const pc_window *window, char *scratch) PC_SYMBOL(fold_footprint);
