// The extreme of a rectangle of any size: down the columns in a time that does not depend on the
// height, and then along the row in a few passes that each multiply the width covered.
#include "image/rank/tiles.h"

enum {
  TALLEST_AFRESH = 32, // up to this height, each group folds the rows that it shares by itself
  MOST_SHIFTS = 7,     // in a pass along the row; more cost more than another pass
};

typedef struct {
  const morphology *m;
  tile tile;
  int64_t first, last; // of the source rows that the window reads
  int64_t bottom;      // of the window
  const char **rows;
  char *lines, *spares[2], *shared, *prefix, *suffixes;
  int64_t stride; // of the lines and the suffixes
} rectangle;

// How many groups of output rows have a source row in common.
static int64_t groups_of_block(const morphology *m) {
  return m->height <= TALLEST_AFRESH ? 1 : m->height / GROUP_ROWS;
}

static int64_t list_bytes(const morphology *m) {
  return pc_round_up((m->height + GROUP_ROWS) * sizeof(char *), PC_ALIGNMENT);
}

int64_t rectangle_scratch(const morphology *m) {
  const int64_t groups = pc_min(groups_of_block(m), pc_divide_up(m->image->shape[0], GROUP_ROWS));
  return list_bytes(m) + (GROUP_ROWS + 4 + groups) * cut_into_tiles(m).line;
}

// Makes row y of the result from the line of its columns' extremes.
static void fold_across(const rectangle *r, const char *line, int64_t y) {
  const morphology *m = r->m;
  const char *source = line - r->tile.before, *shifts[MOST_SHIFTS];
  int64_t covered = 1, count = 0;
  for (int pass = 0; covered * MOST_SHIFTS < m->width; pass++) {
    const int factor = m->width <= 9 * covered ? 3 : 4;
    for (int k = 0; k < factor; k++)
      shifts[k] = source + k * covered * m->pixel;
    covered *= factor;
    char *target = r->spares[pass % 2];
    m->folds->fold(target, shifts, factor, r->tile.out_bytes + (m->width - covered) * m->pixel);
    source = target;
  }
  for (int64_t x = 0; x < m->width; x += covered)
    shifts[count++] = source + pc_min(x, m->width - covered) * m->pixel;
  finish_row(m, &r->tile, y, GROUP_ROWS, shifts, count);
}

// A rectangle holds its anchor, so the nearest row may stand in for one outside the image. One
// outside the window's reach, which may not exist either, counts only for rows below the window.
PC_INLINE int64_t nearest(const rectangle *r, int64_t y) { return pc_clamp(y, r->first, r->last); }

static void fold_rows(const rectangle *r, char *target, const char *keys, int64_t top,
                      int64_t bottom) {
  const int64_t first = nearest(r, top), count = nearest(r, bottom - 1) - first + 1;
  for (int64_t k = 0; k < count; k++)
    r->rows[k] = source_row(r->m, &r->tile, first + k);
  r->m->folds->start(target, keys, r->rows, count, r->tile.source_bytes);
}

static void fold_group(const rectangle *r, int64_t y, const char *shared) {
  const morphology *m = r->m;
  for (int k = 0; k < GROUP_ROWS - 1; k++) {
    const int64_t above = y - m->above + k;
    r->rows[k] = source_row(m, &r->tile, nearest(r, above));
    r->rows[GROUP_ROWS - 1 + k] = source_row(m, &r->tile, nearest(r, above + m->height));
  }
  m->folds->spread(r->lines, r->stride, shared, r->rows, r->tile.source_bytes);
  for (int64_t k = 0; k < pc_min(GROUP_ROWS, r->bottom - y); k++)
    fold_across(r, r->lines + k * r->stride, y + k);
}

// What each group shares is a suffix of the rows before `split`, and a prefix of the others. Both
// grow from one group to the next (van Herk, Gil and Werman).
static void fold_block(const rectangle *r, int64_t y, int64_t groups) {
  const int64_t top = y - r->m->above + GROUP_ROWS - 1, split = y - r->m->above + r->m->height;
  char *common = r->suffixes + (groups - 1) * r->stride;
  fold_rows(r, common, NULL, top + (groups - 1) * GROUP_ROWS, split);
  for (int64_t g = groups - 2; g >= 0; g--) {
    char *suffix = r->suffixes + g * r->stride;
    fold_rows(r, suffix, suffix + r->stride, top + g * GROUP_ROWS, top + (g + 1) * GROUP_ROWS);
  }
  fold_group(r, y, r->suffixes);
  for (int64_t g = 1; g < groups; g++) {
    const int64_t stop = split + g * GROUP_ROWS;
    fold_rows(r, r->prefix, g > 1 ? r->prefix : NULL, stop - GROUP_ROWS, stop);
    const char *parts[] = {r->suffixes + g * r->stride, r->prefix};
    r->m->folds->fold(r->shared, parts, 2, r->tile.source_bytes);
    fold_group(r, y + g * GROUP_ROWS, r->shared);
  }
}

static void fold_tile(const rectangle *r, int64_t top) {
  const morphology *m = r->m;
  const int64_t block = groups_of_block(m) * GROUP_ROWS;
  for (int k = 0; k < GROUP_ROWS; k++)
    fill_margins(r->lines + k * r->stride, &r->tile, losing_keys(m->folds->by));
  if (m->height >= GROUP_ROWS)
    for (int64_t y = top; y < r->bottom; y += block)
      fold_block(r, y, pc_divide_up(pc_min(block, r->bottom - y), GROUP_ROWS));
  else
    for (int64_t y = top; y < r->bottom; y++) {
      fold_rows(r, r->lines, NULL, y - m->above, y - m->above + m->height);
      fold_across(r, r->lines, y);
    }
}

void fold_rectangle(const morphology *m, const pc_window *window, char *scratch) {
  const tiling size = cut_into_tiles(m);
  rectangle r = {m, .bottom = window->stop[0], .stride = size.line};
  r.first = pc_max(window->start[0] - m->above, 0);
  r.last = pc_min(r.bottom - m->above + m->height - 1, m->image->shape[0]) - 1;
  r.rows = take_scratch(&scratch, list_bytes(m));
  r.lines = (char *)take_scratch(&scratch, GROUP_ROWS * size.line) + size.margin;
  r.spares[0] = take_scratch(&scratch, size.line);
  r.spares[1] = take_scratch(&scratch, size.line);
  r.shared = take_scratch(&scratch, size.line);
  r.prefix = take_scratch(&scratch, size.line);
  r.suffixes = scratch;
  for (int64_t x = window->start[1]; x < window->stop[1]; x += size.pixels) {
    r.tile = tile_between(m, x, pc_min(x + size.pixels, window->stop[1]));
    fold_tile(&r, window->start[0]);
  }
}
