// The extreme under any footprint. Its columns are cut into runs of set elements. Runs over the
// same rows share one line of extremes, and a run that contains the one before it only adds its
// other rows. So a convex footprint costs about its height and its width, and not its area.
//
// The values of a footprint may differ at each call, so they are read at each run.
#include "image/rank/tiles.h"

enum {
  LINES = 4, // that are made before their shifts are folded
  NONE = -1,
};

// A footprint of any real dtype, and in any layout.
typedef struct {
  const char *first;
  int64_t down, across; // bytes
  int itemsize;
  bool has_sign; // which -0 has set
} mask;

static mask mask_of(const pc_view *footprint, bool mirrored) {
  const int64_t down = footprint->stride[0], across = footprint->stride[1];
  const int64_t last = (footprint->shape[0] - 1) * down + (footprint->shape[1] - 1) * across;
  return (mask){footprint->data + (mirrored ? last : 0), mirrored ? -down : down,
                mirrored ? -across : across, footprint->itemsize, is_float(footprint->dtype)};
}

PC_INLINE bool is_set(mask of, int64_t y, int64_t x) {
  const void *element = of.first + y * of.down + x * of.across;
  return of.itemsize == 1   ? *(const uint8_t *)element
         : of.itemsize == 2 ? (uint16_t)(*(const uint16_t *)element << of.has_sign) != 0
         : of.itemsize == 4 ? *(const uint32_t *)element << of.has_sign != 0
                            : *(const uint64_t *)element << of.has_sign != 0;
}

bool is_rectangle(const pc_view *footprint) {
  const mask all = mask_of(footprint, false);
  for (int64_t y = 0; y < footprint->shape[0]; y++)
    for (int64_t x = 0; x < footprint->shape[1]; x++)
      if (!is_set(all, y, x))
        return false;
  return true;
}

outline outline_of(const pc_view *footprint) {
  const mask all = mask_of(footprint, false);
  const int64_t radius = footprint->shape[0] / 2;
  outline shape = 0;
  for (int64_t k = 0, reach = radius; k <= radius; k++) {
    while (k && reach && !is_set(all, radius + k, radius + reach))
      reach--;
    shape |= reach << 4 * k;
    for (int64_t x = 0; x <= 2 * radius; x++) {
      const bool inside = x >= radius - reach && x <= radius + reach;
      if (is_set(all, radius - k, x) != inside || is_set(all, radius + k, x) != inside)
        return 0;
    }
  }
  return shape;
}

typedef struct {
  int32_t next; // its index
  int16_t top, bottom, column;
} run;

// Links the runs from the shortest to the longest, with those over the same rows together, and
// returns the first. `lists` has room for two lists of each length.
static int32_t find_runs(const morphology *m, mask footprint, run runs[], int32_t lists[]) {
  int32_t *heads = lists, *tails = lists + m->height, count = 0, first = NONE;
  memset(heads, NONE, m->height * sizeof *heads);
  for (int64_t y = 0; y < m->height; y++)
    for (int64_t x = 0; x < m->width; x++) {
      if (!is_set(footprint, y, x) || (y && is_set(footprint, y - 1, x)))
        continue;
      int64_t more = 0;
      while (y + more + 1 < m->height && is_set(footprint, y + more + 1, x))
        more++;
      if (heads[more] == NONE)
        tails[more] = count;
      runs[count] = (run){heads[more], y, y + more + 1, x};
      heads[more] = count++;
    }
  for (int64_t more = m->height - 1; more >= 0; more--)
    if (heads[more] != NONE) {
      runs[tails[more]].next = first;
      first = heads[more];
    }
  return first;
}

typedef struct {
  const morphology *m;
  tile tile;
  const run *runs;
  int32_t first_run;
  const char **rows, **shifts;
  char *lines[LINES], *total, *losing;
} folder;

// Adds those rows from `top` to `bottom` that exist, and returns the list's new end.
PC_INLINE const char **list_rows(const folder *f, const char **end, int64_t top, int64_t bottom) {
  for (int64_t y = pc_max(top, 0); y < pc_min(bottom, f->m->image->shape[0]); y++)
    *end++ = source_row(f->m, &f->tile, y);
  return end;
}

// `known` is the line of the run before, if there is one.
static void fold_run(const folder *f, char *line, int64_t top, const run *own, const run *before,
                     const char *known) {
  const char **end = f->rows;
  if (before && own->top <= before->top && own->bottom >= before->bottom) {
    end = list_rows(f, end, top + own->top, top + before->top);
    end = list_rows(f, end, top + before->bottom, top + own->bottom);
  } else {
    end = list_rows(f, end, top + own->top, top + own->bottom);
    known = NULL;
  }
  f->m->folds->start(line, known, f->rows, end - f->rows, f->tile.source_bytes);
}

static void fold_row(const folder *f, int64_t y) {
  const morphology *m = f->m;
  const run *before = NULL;
  char *line = NULL;
  int64_t used = 0, count = 0;
  const int64_t top = y - m->above;
  for (int32_t index = f->first_run; index != NONE; index = f->runs[index].next) {
    const run *own = &f->runs[index];
    if (top + own->bottom <= 0 || top + own->top >= m->image->shape[0])
      continue;
    if (!before || own->top != before->top || own->bottom != before->bottom) {
      if (used == LINES) {
        m->folds->fold(f->total, f->shifts, count, f->tile.out_bytes);
        f->shifts[0] = f->total, count = 1, used = 0;
      }
      fold_run(f, f->lines[used], top, own, before, line);
      line = f->lines[used++];
    }
    f->shifts[count++] = line - f->tile.before + own->column * m->pixel;
    before = own;
  }
  if (!count)
    f->shifts[count++] = f->losing;
  finish_row(m, &f->tile, y, 1, f->shifts, count);
}

typedef struct {
  int64_t runs, lists, rows, shifts; // bytes
} sizes;

static sizes find_sizes(const morphology *m) {
  return (sizes){pc_round_up((m->height + 1) / 2 * m->width * sizeof(run), PC_ALIGNMENT),
                 pc_round_up(2 * m->height * sizeof(int32_t), PC_ALIGNMENT),
                 pc_round_up(m->height * sizeof(char *), PC_ALIGNMENT),
                 pc_round_up((LINES * m->width + 1) * sizeof(char *), PC_ALIGNMENT)};
}

int64_t footprint_scratch(const morphology *m) {
  const sizes size = find_sizes(m);
  return size.runs + size.lists + size.rows + size.shifts + (LINES + 2) * cut_into_tiles(m).line;
}

void fold_footprint(const morphology *m, const pc_view *footprint, bool mirrored,
                    const pc_window *window, char *scratch) {
  const sizes size = find_sizes(m);
  const tiling tiles = cut_into_tiles(m);
  const vint valid = u8_splat(m->image->dtype == PC_BOOL ? 1 : 255);
  const vint losing = v_and(losing_keys(m->folds->by), valid);
  run *runs = take_scratch(&scratch, size.runs);
  int32_t *lists = take_scratch(&scratch, size.lists);
  folder f = {m, .runs = runs, find_runs(m, mask_of(footprint, mirrored), runs, lists)};
  f.rows = take_scratch(&scratch, size.rows);
  f.shifts = take_scratch(&scratch, size.shifts);
  for (int k = 0; k < LINES; k++)
    f.lines[k] = take_line(&scratch, tiles);
  f.total = take_scratch(&scratch, tiles.line);
  f.losing = scratch;
  for (int64_t at = 0; at < tiles.line; at += VECTOR_BYTES)
    v_store(f.losing + at, losing);
  for (int64_t x = window->start[1]; x < window->stop[1]; x += tiles.pixels) {
    f.tile = tile_between(m, x, pc_min(x + tiles.pixels, window->stop[1]));
    for (int k = 0; k < LINES; k++)
      fill_margins(f.lines[k], &f.tile, losing);
    for (int64_t y = window->start[0]; y < window->stop[0]; y++)
      fold_row(&f, y);
  }
}
