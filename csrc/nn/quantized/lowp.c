// Build: VBMI and VNNI
#include "nn/quantized/lowp.h"
#include "nn/quantized/lowp_tile.h"

enum {
  BLOCK_ROWS = 96,
  TERM_BYTES = 4 / GROUP_TERMS,
  FETCHED_AT = (TERM_BYTES - 1) * BLOCK_TERMS, // in a row, so that it can widen in place
  PACKED_TOGETHER = 64 / PANEL_COLUMNS,        // panels, which share the cache lines of a matrix
  INT32_BLOCKS = INT32_TERMS / BLOCK_TERMS,
};

typedef uint8_t packed_line[ROW_BYTES];

typedef struct {
  int32_t sums[BLOCK_ROWS][SUMS_STEP];
  packed_line rows[BLOCK_ROWS];
  uint32_t row_sums[BLOCK_ROWS];
  int64_t carried[][BLOCK_COLUMNS]; // for each row, if the product is long
} workspace;

static bool is_long(const lowp *p) { return p->terms > INT32_BLOCKS * BLOCK_TERMS; }

typedef struct {
  const lowp *p;
  lowp_tiles tiles;
  uint8_t *panels;
  int64_t first_panel, stop_panel; // of each group
  int32_t *zeros, *constants;      // for each column of each panel
  int64_t row_blocks, column_blocks;
} work;

static int64_t count_panels(const lowp *p) { return pc_divide_up(p->columns, PANEL_COLUMNS); }
static int64_t count_groups(int64_t terms) { return pc_divide_up(terms, GROUP_TERMS); }

// A panel is its groups of terms, and then the sums of its columns.
static int64_t panel_bytes(const lowp *p) { return (count_groups(p->terms) + 1) * GROUP_BYTES; }

static int64_t column_bytes(const lowp *p) {
  return pc_round_up(p->groups * count_panels(p) * GROUP_BYTES + 4 * U8_LANES, PC_ALIGNMENT);
}

static uint8_t *panel_at(const work *w, int64_t group, int64_t panel) {
  return w->panels + (group * count_panels(w->p) + panel) * panel_bytes(w->p);
}

static uint8_t b_flip(const lowp *p) { return flip_of(p->b) ^ B_OFFSET; }

// Packs up to BLOCK_TERMS of some rows or columns, followed by zeros, and adds up each.
PC_FUNCTION(lowp_pack_lines, const lowp *p, lowp_fetch *fetch, uint8_t flip, int64_t group,
            int64_t line, int64_t lines, int64_t first, int64_t count, packed_line *to,
            uint32_t *totals) {
  fetch(p, group, line, lines, first, count, *to + FETCHED_AT, ROW_BYTES);
  for (int64_t r = 0; r < lines && count % U8_LANES; r++)
    v_store(to[r] + FETCHED_AT + count, u8_splat(flip));
  for (int64_t r = 0; r < lines; r++) {
    vint sums = v_zero();
    for (int64_t k = 0; k < count; k += U8_LANES) {
      const vint terms = v_xor(v_load(to[r] + FETCHED_AT + k), u8_splat(flip));
      if (flip || TERM_BYTES > 1)
        store_terms(to[r] + k * TERM_BYTES, terms);
      sums = i16_add(sums, u8_sum_pairs(terms));
    }
    totals[r] += i32_lane_sum(i16_sum_pairs(sums));
  }
}

static void pack_columns(const work *w, int64_t group, int64_t panel) {
  const lowp *p = w->p;
  uint8_t *to = panel_at(w, group, panel);
  packed_line lines[PANEL_COLUMNS];
  uint32_t unused[PANEL_COLUMNS] = {0};
  const int64_t column = panel * PANEL_COLUMNS, width = pc_min(p->columns - column, PANEL_COLUMNS);
  if (width < PANEL_COLUMNS)
    memset(to, 0, panel_bytes(p));
  for (int64_t k = 0; k < p->terms; k += BLOCK_TERMS) {
    const int64_t count = pc_min(p->terms - k, BLOCK_TERMS);
    lowp_pack_lines(p, p->fetch_column, b_flip(p), group, column, width, k, count, lines, unused);
    for (int64_t g = 0; g < count_groups(count); g++, to += GROUP_BYTES)
      for (int64_t j = 0; j < width; j++)
        memcpy(to + 4 * j, lines[j] + 4 * g, 4);
  }
}

static void pack_matrix(const work *w, int64_t first, int64_t stop) {
  const lowp *p = w->p;
  const pc_view b = *p->b;
  const uint8_t flip = b_flip(p);
  const int64_t step = panel_bytes(p), terms = p->terms, columns = p->columns;
  uint8_t *to = panel_at(w, 0, first);
  for (int64_t k = 0; k < terms; k += GROUP_TERMS, to += GROUP_BYTES)
    for (int64_t panel = first; panel < stop; panel++) {
      const int64_t column = panel * PANEL_COLUMNS, width = pc_min(columns - column, PANEL_COLUMNS);
      uint8_t edge[GROUP_TERMS][PANEL_COLUMNS];
      const uint8_t *rows[GROUP_TERMS];
      for (int i = 0; i < GROUP_TERMS; i++) {
        rows[i] = (const uint8_t *)pc_row(&b, pc_min(k + i, terms - 1)) + column;
        if (k + i >= terms || width < PANEL_COLUMNS) {
          memset(edge[i], flip, PANEL_COLUMNS);
          copy_short(edge[i], rows[i], k + i < terms ? width : 0);
          rows[i] = edge[i];
        }
      }
      store_group(to + (panel - first) * step, rows, flip);
    }
}

// The sums of the columns are their products with a row of ones.
static void sum_columns(const work *w, uint8_t *panel, const uint8_t *ones) {
  const int64_t groups = count_groups(w->p->terms), most = BLOCK_TERMS / GROUP_TERMS;
  int32_t *sums = (int32_t *)(panel + groups * GROUP_BYTES);
  memset(sums, 0, GROUP_BYTES);
  for (int64_t g = 0; g < groups; g += most)
    w->tiles.single(ones, panel + g * GROUP_BYTES, pc_min(groups - g, most), sums, true);
}

static int64_t count_packs(const work *w) {
  return w->p->groups * pc_divide_up(w->stop_panel - w->first_panel, PACKED_TOGETHER);
}

PC_FUNCTION(lowp_pack_panels, void *context, int64_t index, void *scratch) {
  (void)scratch;
  const work *w = context;
  const int64_t group = index % w->p->groups;
  const int64_t first = w->first_panel + index / w->p->groups * PACKED_TOGETHER,
                stop = pc_min(first + PACKED_TOGETHER, w->stop_panel);
  uint8_t ones[ROW_BYTES];
  for (int k = 0; k < BLOCK_TERMS; k += U8_LANES)
    store_terms(ones + k * TERM_BYTES, u8_splat(1));
  if (!w->p->fetch_column)
    pack_matrix(w, first, stop);
  for (int64_t panel = first; panel < stop; panel++) {
    if (w->p->fetch_column)
      pack_columns(w, group, panel);
    sum_columns(w, panel_at(w, group, panel), ones);
  }
}

// A result is the product of the bytes - zero * the sum of its row + constant.
static void describe_columns(const work *w) {
  const lowp *p = w->p;
  const uint32_t a_zero = zero_of(p->a_zero, 0, p->a);
  for (int64_t group = 0; group < p->groups; group++)
    for (int64_t panel = w->first_panel; panel < w->stop_panel; panel++) {
      const uint32_t *sums = (const uint32_t *)(panel_at(w, group, panel + 1) - GROUP_BYTES);
      for (int j = 0; j < PANEL_COLUMNS; j++) {
        const int64_t column =
                          group * p->columns + pc_min(panel * PANEL_COLUMNS + j, p->columns - 1),
                      at = (group * count_panels(p) + panel) * PANEL_COLUMNS + j;
        const uint32_t zero = zero_of(p->b_zero, column, p->b) - B_OFFSET,
                       bias = p->bias ? *(const uint32_t *)entry_of(p->bias, column) : 0;
        w->zeros[at] = zero;
        w->constants[at] = bias - a_zero * (sums[j] - (uint32_t)p->terms * zero);
      }
    }
}

static void carry_sums(workspace *space, int64_t rows, int64_t columns, bool is_first) {
  for (int64_t r = 0; r < rows; r++)
    for (int64_t j = 0; j < columns; j++)
      space->carried[r][j] = space->sums[r][j] + (is_first ? 0 : space->carried[r][j]);
}

// As `describe_columns` and `results_at` do, but modulo 2^64. The sums start at panel `first`.
static void finish_wide(const work *w, const workspace *space, bool has_carried, int64_t group,
                        int64_t first, lowp_block b) {
  const lowp *p = w->p;
  const int64_t start = b.column - group * p->columns, skipped = start - first * PANEL_COLUMNS;
  const uint64_t a_zero = zero_of(p->a_zero, 0, p->a);
  uint64_t zeros[BLOCK_COLUMNS], constants[BLOCK_COLUMNS];
  int64_t results[BLOCK_COLUMNS];
  for (int64_t j = 0; j < b.columns; j++) {
    const int32_t *sums =
        (const int32_t *)(panel_at(w, group, (start + j) / PANEL_COLUMNS + 1) - GROUP_BYTES);
    const int64_t bias = p->bias ? *(const int32_t *)entry_of(p->bias, b.column + j) : 0;
    zeros[j] = zero_of(p->b_zero, b.column + j, p->b) - B_OFFSET;
    constants[j] = bias - a_zero * (sums[(start + j) % PANEL_COLUMNS] - p->terms * zeros[j]);
  }
  for (int64_t r = 0; r < b.rows; r++) {
    for (int64_t j = 0; j < b.columns; j++)
      results[j] = constants[j] - zeros[j] * b.row_sums[r] + space->sums[r][skipped + j] +
                   (has_carried ? space->carried[r][skipped + j] : 0);
    p->store_wide(p, b.row + r, b.column, b.columns, results);
  }
}

PC_FUNCTION(lowp_multiply_block, void *context, int64_t index, void *scratch) {
  const work *w = context;
  const lowp *p = w->p;
  workspace *space = scratch;
  const int64_t down = index % w->row_blocks, across = index / w->row_blocks % w->column_blocks,
                group = index / w->row_blocks / w->column_blocks;
  const int64_t tiles = pc_divide_up(p->rows, TILE_ROWS), panels = w->stop_panel - w->first_panel;
  const int64_t top = pc_share(tiles, down, w->row_blocks) * TILE_ROWS,
                rows = pc_min(pc_share(tiles, down + 1, w->row_blocks) * TILE_ROWS, p->rows) - top;
  const int64_t first = w->first_panel + pc_share(panels, across, w->column_blocks),
                stop = w->first_panel + pc_share(panels, across + 1, w->column_blocks);
  memset(space->row_sums, 0, sizeof space->row_sums);
  // Blocks of terms are about equal, and without terms one block still clears the sums.
  const int64_t terms = pc_max(p->terms, 1),
                step = pc_round_up(pc_divide_up(terms, pc_divide_up(terms, BLOCK_TERMS)), U8_LANES);
  bool has_carried = false;
  for (int64_t k = 0, summed = 0; k < terms; k += step, summed++) {
    if (p->store_wide && summed == INT32_BLOCKS) {
      carry_sums(space, rows, (stop - first) * PANEL_COLUMNS, !has_carried);
      has_carried = true, summed = 0;
    }
    const int64_t count = pc_min(p->terms - k, step), groups = count_groups(count);
    if (count)
      lowp_pack_lines(p, p->fetch_row, flip_of(p->a), group, top, rows, k, count, space->rows,
                      space->row_sums);
    for (int64_t panel = first; panel < stop; panel++) {
      const uint8_t *b = panel_at(w, group, panel) + k / GROUP_TERMS * GROUP_BYTES;
      for (int64_t r = 0; r < rows;) {
        const bool full = rows - r >= TILE_ROWS / 2; // whatever lies in the rows beyond
        (full ? w->tiles.full : w->tiles.single)(space->rows[r], b, groups,
                                                 space->sums[r] + (panel - first) * PANEL_COLUMNS,
                                                 summed > 0);
        r += full ? TILE_ROWS : 1;
      }
    }
  }
  const int64_t start = pc_max(first * PANEL_COLUMNS, p->first_column),
                at = group * count_panels(p) * PANEL_COLUMNS + start;
  const lowp_block block = {top,
                            rows,
                            group * p->columns + start,
                            pc_min(stop * PANEL_COLUMNS, p->stop_column) - start,
                            *space->sums + start - first * PANEL_COLUMNS,
                            w->zeros + at,
                            w->constants + at,
                            space->row_sums,
                            SUMS_STEP};
  if (p->store_wide)
    finish_wide(w, space, has_carried, group, first, block);
  else
    p->store(p, block);
}

void lowp_prepare(const lowp *p, pc_needs *needs) {
  int64_t bytes; // one that overflows must still be too much to allocate
  if (__builtin_mul_overflow(p->groups * count_panels(p), panel_bytes(p), &bytes))
    bytes = INT64_MAX / 4;
  needs->task_scratch = sizeof(workspace) + is_long(p) * sizeof(int64_t[BLOCK_ROWS][BLOCK_COLUMNS]);
  needs->packed = p->b->constant ? bytes : 0;
  needs->packing = p->groups;
  needs->scratch = 2 * column_bytes(p) + bytes - needs->packed;
}

void lowp_pack(const lowp *p, void *packed) {
  work w = {p, choose_tiles(), packed, .stop_panel = count_panels(p)};
  for (int64_t index = 0; index < count_packs(&w); index++)
    lowp_pack_panels(&w, index, NULL);
}

void lowp_multiply(const lowp *p, void *scratch) {
  if (!p->rows || p->first_column >= p->stop_column)
    return;
  const pc_job *job = p->job;
  uint8_t *memory = scratch;
  work w = {p,
            choose_tiles(),
            job->packed ? (uint8_t *)job->packed : memory + 2 * column_bytes(p),
            p->first_column / PANEL_COLUMNS,
            pc_divide_up(p->stop_column, PANEL_COLUMNS),
            .zeros = scratch,
            .constants = (int32_t *)(memory + column_bytes(p))};
  if (!job->packed)
    pc_fork(job, count_packs(&w), lowp_pack_panels, &w);
  describe_columns(&w);

  // Each thread gets as many blocks: of rows if there are enough, and otherwise of columns.
  const int64_t panels = w.stop_panel - w.first_panel;
  w.row_blocks = pc_divide_up(p->rows, BLOCK_ROWS);
  w.column_blocks = pc_divide_up(panels, BLOCK_COLUMNS / PANEL_COLUMNS);
  if (p->rows >= 4 * TILE_ROWS * job->threads)
    w.row_blocks = pc_round_up(w.row_blocks, job->threads);
  else
    w.column_blocks = pc_min(pc_round_up(w.column_blocks, job->threads), panels);
  pc_fork(job, p->groups * w.row_blocks * w.column_blocks, lowp_multiply_block, &w);
}
