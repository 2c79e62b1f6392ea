// Build: VBMI and VNNI, no scheduling
#include "nn/quantized/lowp.h"
#include "nn/quantized/lowp_tile.h"

enum {
  PADDED_TERMS = (int)CHUNK_TERMS > (int)U8_LANES ? CHUNK_TERMS : U8_LANES, // of a packed line
  PACKED_TOGETHER = 64 / PANEL_COLUMNS, // panels, which share the cache lines of a matrix
  INT32_BLOCKS = INT32_TERMS / BLOCK_TERMS,
};

typedef struct {
  int32_t sums[BLOCK_ROWS][SUMS_STEP];
  int32_t zeros[SUMS_STEP], constants[SUMS_STEP]; // for each column
  packed_rows rows;
  uint32_t row_sums[BLOCK_ROWS];
  int64_t carried[][BLOCK_COLUMNS]; // for each row, if the product is long
} workspace;

static bool is_long(const lowp *p) { return p->terms > INT32_BLOCKS * BLOCK_TERMS; }

typedef struct {
  const lowp *p;
  uint8_t *panels;
  int64_t first_panel, stop_panel; // of each group
  int64_t row_blocks, column_blocks;
} work;

static int64_t count_panels(const lowp *p) { return pc_divide_up(p->columns, PANEL_COLUMNS); }
static int64_t count_chunks(int64_t terms) { return pc_divide_up(terms, CHUNK_TERMS); }
static int64_t count_groups(int64_t terms) {
  return count_chunks(terms) * CHUNK_TERMS / GROUP_TERMS;
}

// A panel is its groups of terms, the notes on them, and then the sums of its columns.
static int64_t notes_at(const lowp *p) { return count_groups(p->terms) * GROUP_BYTES; }

static int64_t panel_bytes(const lowp *p) {
  return notes_at(p) + pc_round_up(count_chunks(p->terms) * NOTE_BYTES, GROUP_BYTES) + GROUP_BYTES;
}

static uint8_t *panel_at(const work *w, int64_t group, int64_t panel) {
  return w->panels + (group * count_panels(w->p) + panel) * panel_bytes(w->p);
}

static uint32_t *sums_of_panel(const work *w, int64_t group, int64_t panel) {
  return (uint32_t *)(panel_at(w, group, panel + 1) - GROUP_BYTES);
}

static uint8_t b_flip(const lowp *p) { return flip_of(p->b) ^ B_OFFSET; }

// Packs up to BLOCK_TERMS of some rows or columns, followed by zeros.
PC_FUNCTION(lowp_pack_lines, const lowp *p, lowp_fetch *fetch, uint8_t flip, int64_t group,
            int64_t line, int64_t lines, int64_t first, int64_t count, packed_line *to) {
  fetch(p, group, line, lines, first, count, *to, ROW_BYTES);
  for (int64_t r = 0; r < lines && count % PADDED_TERMS; r++)
    for (int k = 0; k < PADDED_TERMS; k += U8_LANES)
      v_store(to[r] + count + k, u8_splat(flip));
  for (int64_t r = 0; r < lines && flip; r++)
    for (int64_t k = 0; k < pc_round_up(count, PADDED_TERMS); k += U8_LANES)
      v_store(to[r] + k, v_xor(v_load(to[r] + k), u8_splat(flip)));
}

static void sum_rows(const packed_rows *rows, int64_t terms, uint32_t *totals) {
  for (int64_t r = 0; r < rows->count; r++) {
    vint sums = v_zero();
    for (int64_t k = 0; k < terms; k += U8_LANES)
      sums = i16_add(sums, u8_sum_pairs(v_load(rows->lines[r] + k)));
    totals[r] += i32_lane_sum(i16_sum_pairs(sums));
  }
}

static void pack_columns(const work *w, int64_t group, int64_t panel) {
  const lowp *p = w->p;
  uint8_t *to = panel_at(w, group, panel);
  packed_line lines[PANEL_COLUMNS];
  const int64_t column = panel * PANEL_COLUMNS, width = pc_min(p->columns - column, PANEL_COLUMNS);
  if (width < PANEL_COLUMNS)
    memset(lines, 0, sizeof lines);
  for (int64_t k = 0; k < p->terms; k += BLOCK_TERMS) {
    const int64_t count = pc_min(p->terms - k, BLOCK_TERMS);
    lowp_pack_lines(p, p->fetch_column, b_flip(p), group, column, width, k, count, lines);
    for (int64_t g = 0; g < count_groups(count); g++, to += GROUP_BYTES)
#pragma GCC unroll 8
      for (int j = 0; j < PANEL_COLUMNS; j++)
        memcpy(to + 4 * j, lines[j] + 4 * g, 4);
  }
}

static void pack_matrix(const work *w, int64_t first, int64_t stop) {
  const lowp *p = w->p;
  const pc_view b = *p->b;
  const uint8_t flip = b_flip(p);
  const int64_t step = panel_bytes(p), terms = p->terms, columns = p->columns;
  uint8_t *to = panel_at(w, 0, first);
  for (int64_t k = 0; k < count_groups(terms) * GROUP_TERMS; k += GROUP_TERMS, to += GROUP_BYTES)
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

static void sum_columns(const uint8_t *panel, int64_t groups, uint32_t *totals) {
  vint sums[2] = {i32_splat(-B_OFFSET * GROUP_TERMS * groups),
                  i32_splat(-B_OFFSET * GROUP_TERMS * groups)};
  for (int64_t g = 0; g < groups; g++, panel += GROUP_BYTES)
    for (int i = 0; i < 2; i++) {
      const vint levels = v_xor(v_load(panel + i * VECTOR_BYTES), u8_splat(B_OFFSET));
      sums[i] = i32_add(sums[i], i16_sum_pairs(u8_sum_pairs(levels)));
    }
  memcpy(totals, sums, sizeof sums);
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
  if (!w->p->fetch_column)
    pack_matrix(w, first, stop);
  for (int64_t panel = first; panel < stop; panel++) {
    if (w->p->fetch_column)
      pack_columns(w, group, panel);
    uint8_t *packed = panel_at(w, group, panel);
    note_panel(packed, count_chunks(w->p->terms), packed + notes_at(w->p));
    sum_columns(packed, count_groups(w->p->terms), sums_of_panel(w, group, panel));
  }
}

// A result is the sum that the tiles make - zero * the sum of its row + constant. Returns whether
// any of the zeros is not 0.
static bool describe_columns(const work *w, int64_t group, int64_t first, int64_t stop,
                             workspace *space) {
  const lowp *p = w->p;
  const uint32_t a_zero = zero_of(p->a_zero, 0, p->a), left_in = a_zero - space->rows.centre;
  vint any = v_zero();
  for (int64_t panel = first, at = 0; panel < stop; panel++)
    for (int half = 0; half < 2; half++, at += I32_LANES) {
      const int64_t own = first * PANEL_COLUMNS + at, count = p->columns - own;
      if (count <= 0)
        break;
      const int64_t column = group * p->columns + own;
      const vint zeros =
          v_and(i32_sub(zeros_of(p->b_zero, column, count, p->b), i32_splat(B_OFFSET)),
                i32_gt(i32_splat(pc_min(count, I32_LANES)), lane_numbers()));
      const vint sums = v_load(sums_of_panel(w, group, panel) + half * I32_LANES),
                 bias = p->bias ? load_lanes(pc_row(p->bias, column), 4, count) : v_zero();
      v_store(space->zeros + at, zeros);
      v_store(space->constants + at,
              i32_add(i32_sub(bias, i32_mul(sums, i32_splat(left_in))),
                      i32_mul(zeros, i32_splat(a_zero * (uint32_t)p->terms))));
      any = v_or(any, zeros);
    }
  return v_any(any);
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
    const int64_t sum =
        (int32_t)sums_of_panel(w, group, (start + j) / PANEL_COLUMNS)[(start + j) % PANEL_COLUMNS];
    const int64_t bias = p->bias ? *(const int32_t *)entry_of(p->bias, b.column + j) : 0;
    zeros[j] = zero_of(p->b_zero, b.column + j, p->b) - B_OFFSET;
    constants[j] = bias + space->rows.centre * sum - a_zero * (sum - p->terms * zeros[j]);
  }
  for (int64_t r = 0; r < b.rows; r++) {
    for (int64_t j = 0; j < b.columns; j++)
      results[j] = constants[j] - zeros[j] * space->row_sums[r] + space->sums[r][skipped + j] +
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
  packed_rows *a = &space->rows;
  a->count = rows, a->centre = centre_for(zero_of(p->a_zero, 0, p->a));
  const bool needs_row_sums = describe_columns(w, group, first, stop, space) || p->store_wide;
  memset(space->row_sums, 0, sizeof space->row_sums);
  // Blocks of terms are about equal, and without terms one block still clears the sums.
  const int64_t terms = pc_max(p->terms, 1),
                step = pc_round_up(pc_divide_up(terms, pc_divide_up(terms, BLOCK_TERMS)),
                                   PADDED_TERMS);
  bool has_carried = false;
  for (int64_t k = 0, summed = 0; k < terms; k += step, summed++) {
    if (p->store_wide && summed == INT32_BLOCKS) {
      carry_sums(space, rows, (stop - first) * PANEL_COLUMNS, !has_carried);
      has_carried = true, summed = 0;
    }
    const int64_t count = pc_min(p->terms - k, step), skipped = k / GROUP_TERMS * GROUP_BYTES;
    a->chunks = count_chunks(count);
    if (count)
      lowp_pack_lines(p, p->fetch_row, flip_of(p->a), group, top, rows, k, count, a->lines);
    if (needs_row_sums)
      sum_rows(a, count, space->row_sums);
    note_rows(a);
    for (int64_t panel = first; panel < stop; panel++) {
      const uint8_t *b = panel_at(w, group, panel), *next = b + panel_bytes(p) + skipped;
      if (panel + 1 == stop)
        next = k + step < terms ? panel_at(w, group, first) + skipped + step * PANEL_COLUMNS
                                : b + panel_bytes(p);
      multiply_panel(a, &(panel_part){b + skipped, b + notes_at(p), k / CHUNK_TERMS,
                                      count_chunks(p->terms), next,
                                      *space->sums + (panel - first) * PANEL_COLUMNS, summed > 0});
    }
  }
  const int64_t start = pc_max(first * PANEL_COLUMNS, p->first_column),
                at = start - first * PANEL_COLUMNS;
  const lowp_block block = {top,
                            rows,
                            group * p->columns + start,
                            pc_min(stop * PANEL_COLUMNS, p->stop_column) - start,
                            *space->sums + at,
                            space->zeros + at,
                            space->constants + at,
                            needs_row_sums ? space->row_sums : NULL,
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
  needs->scratch = bytes - needs->packed;
}

void lowp_pack(const lowp *p, void *packed) {
  work w = {p, packed, .stop_panel = count_panels(p)};
  pc_fork(p->job, count_packs(&w), lowp_pack_panels, &w);
}

void lowp_multiply(const lowp *p, void *scratch) {
  if (!p->rows || p->first_column >= p->stop_column)
    return;
  const pc_job *job = p->job;
  work w = {p, job->packed ? (uint8_t *)job->packed : scratch, p->first_column / PANEL_COLUMNS,
            pc_divide_up(p->stop_column, PANEL_COLUMNS)};
  if (!job->packed)
    pc_fork(job, count_packs(&w), lowp_pack_panels, &w);

  // Each thread gets as many blocks. It reads all that is not shared out, so the longer side is.
  const int64_t panels = w.stop_panel - w.first_panel;
  w.row_blocks = pc_divide_up(p->rows, BLOCK_ROWS);
  w.column_blocks = pc_divide_up(panels, BLOCK_COLUMNS / PANEL_COLUMNS);
  if (p->rows >= pc_max(TILE_ROWS * job->threads, panels * PANEL_COLUMNS))
    w.row_blocks = pc_round_up(w.row_blocks, job->threads);
  else
    w.column_blocks = pc_min(pc_round_up(w.column_blocks, job->threads), panels);
  pc_fork(job, p->groups * w.row_blocks * w.column_blocks, lowp_multiply_block, &w);
}
