// How large the blocks of a product are, and the multiplication of one, tile by tile.
#pragma once

#include "dense/gemm/gemm.h"
#include "dense/gemm/gemm_pack.h"
#include "dense/gemm/gemm_tile.h"

// Sizes count elements unless their names say otherwise.

// Blocking.
enum {
  // Of b, packed at a time. More is reused longer, but must stay in the level 2 cache.
  BLOCK_BYTES = 256 << 10,
  BLOCK = BLOCK_BYTES / sizeof(real),
  // Of the inner axis in a block. Deeper blocks update `out` less often, but hold fewer columns.
  DEPTH = 256,
  DEEPEST = 1024, // when b is so narrow that its columns all fit
  // A shallower block is made no wider, so that its rows of `out` stay in the cache.
  LEAST_COUNTED_DEPTH = 64,
  // Columns at a time for the methods that pack no panels. More make longer reads of b, but longer
  // rows of `out` to keep in the cache.
  UNPACKED_COLUMNS = 2048,
  // An operand up to this size fits the level 1 cache, so it is used where it lies.
  SMALL = (32 << 10) / sizeof(real),
  // A last tile of up to this many rows would leave the adders idle, so it shares the rows of the
  // one before.
  SLIVER_ROWS = 2,
  FINISHED = PC_FINISHED_BYTES / sizeof(real),
};

// Copying rows of a.
enum {
  // Rows a multiple of this apart fall into the same few sets of the level 1 cache.
  COLLIDING_BYTES = 2048,
  // Copying such rows pays only if they are used for this many columns, and are this long.
  LEAST_COPIED_COLUMNS = 8 * LINE,
  LEAST_COPIED_DEPTH = 64,
  COPY_STEP = DEPTH + LINE, // the extra line keeps the copies from colliding
  GATHERED_ROWS = 48,       // of a transposed a, at a time: whole tiles, and whole cache lines
  GATHERED = (GEMM_SCRATCH - BLOCK_BYTES) / sizeof(real), // the room for them
  // Gathering each tile's rows on their own is slower, and pays only over this many columns.
  LEAST_TILEWISE_COLUMNS = 4 * LINE,
};

// Prefetching, which hides the wait for memory but takes time of its own.
enum {
  // Rows of a and `out` that are smaller together are likely in the cache already.
  LEAST_FETCHED = 4 * SMALL,
  PANEL_BYTES = PANEL * sizeof(real),
  // A shallower tile has too little arithmetic to hide the prefetches behind.
  LEAST_FETCHED_DEPTH = 2048 / (PANEL_BYTES > 64 ? PANEL_BYTES : 64),
  LINES_AHEAD = 8, // further ahead hides a longer wait, but wastes more at the end of a row
};

// Stores sums that lie in a buffer, PANEL apart, with the arithmetic of a whole tile.
static void finish_sums(const real *sums, matrix out, matrix addend, real alpha, real beta) {
  for (int64_t r = 0; r < out.rows; r++)
    for (int64_t j = 0; j < out.columns; j += REAL_LANES) {
      const int64_t count = pc_min(out.columns - j, REAL_LANES);
      const vreal sum = REAL(load)(sums + r * PANEL + j);
      real lanes[REAL_LANES] = {0};
      vreal old = VZERO;
      if (addend.data && addend.column_step == 1) {
        old = count == REAL_LANES ? REAL(load)(element(addend, r, j))
                                  : load_part(element(addend, r, j), count);
      } else if (addend.data) {
        for (int64_t i = 0; i < count; i++)
          lanes[i] = *element(addend, r, j + i);
        old = REAL(load)(lanes);
      }
      REAL(store)(lanes, addend.data ? scaled_sum(sum, REAL(splat)(alpha), old, REAL(splat)(beta))
                                     : REAL(mul)(sum, REAL(splat)(alpha)));
      if (out.column_step == 1)
        copy_short(element(out, r, j), lanes, count * sizeof(real));
      else
        for (int64_t i = 0; i < count; i++)
          *element(out, r, j + i) = lanes[i];
    }
}

PC_INLINE matrix part_of(matrix m, int64_t row, int64_t column, int64_t rows, int64_t columns) {
  return m.data ? block_of(m, row, column, rows, columns) : m;
}

// One block of the inner axis and of the columns.
typedef struct {
  matrix a, out, addend;
  real alpha, beta;
  const real *panels, *last; // the latter is a partial panel, always packed
  int64_t b_step, last_step, panel_step;
  bool streams, fetches;
} block;

// Such rows share their sets of the level 1 cache, so few of them can stay there.
PC_INLINE bool rows_collide(matrix m) { return m.row_step * sizeof(real) % COLLIDING_BYTES == 0; }

// Copies rows of at least a vector each, COPY_STEP apart.
PC_INLINE void copy_rows(real *to, matrix m) {
  const int64_t end = m.columns - REAL_LANES;
  for (int64_t r = 0; r < m.rows; r++, to += COPY_STEP) {
    const real *from = element(m, r, 0);
#pragma GCC unroll 4
    for (int64_t k = 0; k < end; k += REAL_LANES)
      REAL(store)(to + k, REAL(load)(from + k));
    REAL(store)(to + end, REAL(load)(from + end));
  }
}

static void multiply_block(const block *b) {
  const int64_t columns = b->out.columns, whole = columns / PANEL;
  const bool direct = b->out.column_step == 1 && (!b->addend.data || b->addend.column_step == 1);
  const int64_t usual = columns <= REAL_LANES ? TALL_ROWS : TILE_ROWS;
  strip s = {.b = b->panels,
             .a_row_step = b->a.row_step,
             .a_step = b->a.column_step,
             .b_step = b->b_step,
             .panel_step = b->panel_step,
             .depth = b->a.columns,
             .panels = direct ? whole : 0,
             .last_lanes = REAL_LANES,
             .streams = b->streams,
             .fetches = b->a.columns >= LEAST_FETCHED_DEPTH && b->fetches,
             .out_step = b->out.row_step,
             .addend_step = b->addend.row_step,
             .alpha = b->alpha,
             .beta = b->beta,
             .source_step = b->a.row_step};
  _Alignas(64) real sums[TALL_ROWS * PANEL];
  const bool buffers = !direct || (!HAS_MASKS && columns % REAL_LANES);
  strip edge = s;
  edge.panels = 1;
  if (buffers)
    edge.out = sums, edge.out_step = PANEL, edge.alpha = 1;
  else
    edge.last_lanes = (columns - 1) % REAL_LANES + 1;
  const bool copies = s.panels * PANEL >= LEAST_COPIED_COLUMNS && s.a_step == 1 &&
                      s.depth >= LEAST_COPIED_DEPTH && s.depth <= DEPTH && rows_collide(b->a);
  _Alignas(64) real copy[TILE_ROWS * COPY_STEP];
  for (int64_t row = 0, rows; row < b->out.rows; row += rows) {
    // Two middling tiles keep the adders busier than a full one and a sliver.
    const int64_t left = b->out.rows - row;
    rows = left == usual || left > usual + SLIVER_ROWS ? usual
           : left > TILE_ROWS                          ? pc_min((left + 1) / 2, TILE_ROWS)
                                                       : left;
    s.a = edge.a = element(b->a, row, 0);
    s.out = element(b->out, row, 0);
    s.addend = b->addend.data ? element(b->addend, row, 0) : NULL;
    s.source = edge.source = s.a;
    if (copies) {
      copy_rows(copy, block_of(b->a, row, 0, rows, s.depth));
      s.a = copy, s.a_row_step = COPY_STEP;
    }
    if (s.panels)
      gemm_tiles(&s, rows, TILE_VECTORS);
    for (int64_t panel = s.panels; panel * PANEL < columns; panel++) {
      const int64_t first = panel * PANEL, width = pc_min(columns - first, PANEL);
      edge.b = panel < whole ? b->panels + panel * b->panel_step : b->last;
      edge.b_step = panel < whole ? b->b_step : b->last_step;
      edge.streams = panel < whole && b->streams;
      if (!buffers)
        edge.out = s.out + first, edge.addend = s.addend ? s.addend + first : NULL;
      gemm_tiles(&edge, rows, pc_divide_up(width, REAL_LANES));
      if (buffers)
        finish_sums(sums, block_of(b->out, row, first, rows, width),
                    part_of(b->addend, row, first, rows, width), b->alpha, b->beta);
    }
  }
}
