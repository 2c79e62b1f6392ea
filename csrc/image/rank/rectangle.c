// The extreme of a rectangle of any size: down the columns in a time that does not depend on the
// height, and then along the row in a few passes that each multiply the width covered.
#include "image/rank/tiles.h"

enum {
  TILE_BYTES = 4096,
  TALLEST_DIRECT = 5,          // up to this height, folding all rows afresh is quicker
  MOST_SUFFIX_BYTES = 4 << 20, // which very tall rectangles trade for a little time
  MOST_SHIFTS = 7,             // in a pass along the row; more cost more than another pass
};

typedef struct {
  const morphology *m;
  tile tile;
  const char **rows;
  char *line, *spares[2], *prefix, *suffixes;
  int64_t line_bytes;
} rectangle;

// How many output rows share one set of suffixes.
static int64_t block_rows(const morphology *m, tiling size) {
  const int64_t most = pc_max(MOST_SUFFIX_BYTES / size.line, TALLEST_DIRECT);
  return m->height <= TALLEST_DIRECT ? 0 : pc_min(pc_min(m->height, m->image->shape[0]), most);
}

static int64_t list_bytes(const morphology *m) {
  return pc_round_up(m->height * sizeof(char *), PC_ALIGNMENT);
}

int64_t rectangle_scratch(const morphology *m) {
  const tiling size = cut_into_tiles(m, TILE_BYTES);
  return list_bytes(m) + (4 + block_rows(m, size)) * size.line;
}

// Makes row y of the result from the line of its columns' extremes.
static void fold_across(const rectangle *r, int64_t y) {
  const morphology *m = r->m;
  const char *source = r->line - r->tile.before, *shifts[MOST_SHIFTS];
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
  m->folds->finish((char *)pc_row(m->out, y) + r->tile.out_at, shifts, count, r->tile.out_bytes);
}

static void fold_rows(const rectangle *r, char *target, const char *keys, int64_t top,
                      int64_t bottom) {
  const int64_t count = list_rows(r->rows, r->m, &r->tile, top, bottom) - r->rows;
  r->m->folds->start(target, keys, r->rows, count, r->tile.source_bytes);
}

// The rectangles of `count` output rows all have the last row of the first one. Each is a suffix
// of the rows up to that one, and a prefix of those after it (van Herk, Gil and Werman).
static void fold_block(const rectangle *r, int64_t y, int64_t count) {
  const int64_t top = y - r->m->above, split = top + r->m->height;
  char *shared = r->suffixes + (count - 1) * r->line_bytes;
  fold_rows(r, shared, NULL, top + count - 1, split);
  for (int64_t k = count - 2; k >= 0; k--) {
    char *suffix = r->suffixes + k * r->line_bytes;
    fold_rows(r, suffix, suffix + r->line_bytes, top + k, top + k + 1);
  }
  for (int64_t k = 0; k < count; k++) {
    if (k)
      fold_rows(r, r->prefix, k > 1 ? r->prefix : shared, split + k - 1, split + k);
    const char *parts[] = {r->suffixes + k * r->line_bytes, r->prefix};
    r->m->folds->fold(r->line, parts, k ? 2 : 1, r->tile.source_bytes);
    fold_across(r, y + k);
  }
}

void fold_rectangle(const morphology *m, const pc_window *window, char *scratch) {
  const tiling size = cut_into_tiles(m, TILE_BYTES);
  const int64_t block = block_rows(m, size), top = window->start[0], bottom = window->stop[0];
  rectangle r = {m, .rows = take_scratch(&scratch, list_bytes(m)), .line_bytes = size.line};
  r.line = take_line(&scratch, size);
  r.spares[0] = take_scratch(&scratch, size.line);
  r.spares[1] = take_scratch(&scratch, size.line);
  r.prefix = take_scratch(&scratch, size.line);
  r.suffixes = scratch;
  for (int64_t x = window->start[1]; x < window->stop[1]; x += size.pixels) {
    r.tile = tile_between(m, x, pc_min(x + size.pixels, window->stop[1]));
    fill_margins(r.line, &r.tile, losing_keys(m->folds->by));
    for (int64_t y = top; y < bottom && block; y += block)
      fold_block(&r, y, pc_min(block, bottom - y));
    for (int64_t y = top; y < bottom && !block; y++) {
      fold_rows(&r, r.line, NULL, y - m->above, y - m->above + m->height);
      fold_across(&r, y);
    }
  }
}
