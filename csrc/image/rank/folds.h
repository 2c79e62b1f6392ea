// Morphology of any size is made of folds: a line of the extremes of several lines, element by
// element. Lines that are shifts of each other give the extreme along a row.
#pragma once

#include "image/image.h"
#include "image/rank/keys.h"

enum { GROUP_ROWS = 8 };

// Rows of the source and the result that come next, and are worth fetching. They need not exist.
typedef struct {
  uintptr_t source, out;
} upcoming;

// Each touches just `bytes` bytes. The target may be one of the sources, but no shift of one.
typedef struct {
  order by;
  // Rows of pixels, and `keys` unless that is NULL, give keys.
  void (*start)(char *target, const char *keys, const char *const rows[], int64_t count,
                int64_t bytes);
  void (*fold)(char *target, const char *const keys[], int64_t count, int64_t bytes);
  // Keys give pixels.
  void (*finish)(char *target, const char *const keys[], int64_t count, int64_t bytes,
                 upcoming next);
  // The keys of GROUP_ROWS windows, each a row below the last. They all hold the `shared` keys.
  // `rows` has the GROUP_ROWS - 1 rows of pixels above those, and then as many below.
  void (*spread)(char *lines, int64_t stride, const char *shared, const char *const rows[],
                 int64_t bytes);
} folds;

const folds *folds_for(pc_dtype type, extreme end) PC_SYMBOL(folds_for);
