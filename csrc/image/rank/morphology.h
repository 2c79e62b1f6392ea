// What the three methods of erosion and dilation share.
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

// For the squares that have a filter of their own, and otherwise NULL.
const stencil *square_filter(order by, int64_t side) PC_SYMBOL(square_filter);

int64_t rectangle_scratch(const morphology *m) PC_SYMBOL(rectangle_scratch);
void fold_rectangle(const morphology *m, const pc_window *window, char *scratch)
    PC_SYMBOL(fold_rectangle);

bool is_rectangle(const pc_view *footprint) PC_SYMBOL(is_rectangle);
int64_t footprint_scratch(const morphology *m) PC_SYMBOL(footprint_scratch);
void fold_footprint(const morphology *m, const pc_view *footprint, bool mirrored,
                    const pc_window *window, char *scratch) PC_SYMBOL(fold_footprint);
