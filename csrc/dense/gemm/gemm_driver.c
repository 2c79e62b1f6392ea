// Build: no scheduling
#include "dense/gemm/gemm.h"
#include "dense/gemm/gemm_pack.h"
#include "dense/gemm/gemm_slices.h"
#include "simd/real.h"

enum {
  BLOCK = (256 << 10) / sizeof(real), // elements of b that are packed at a time
  DEPTH = 256,
  DEEPEST = 1024,     // when b is narrow
  GATHERED_ROWS = 48, // of a transposed a, at a time: whole tiles, and whole cache lines
  GATHERED = (GEMM_SCRATCH - (256 << 10)) / sizeof(real),
  SMALL = (32 << 10) / sizeof(real), // a b of this many elements is used where it lies
  SLICED_ROWS = 16,                  // more rows of a pay for packing b
  COPY_STEP = DEPTH + LINE,
  LONG_ROW = VECTOR_BYTES < 32 ? 16 * PANEL : 16 * LINE,
  DOT_COLUMNS = 4,
  DOT_ROWS = 3,
};

static product turned(const product *p) {
  product other = *p;
  other.a = transposed(p->b), other.b = transposed(p->a);
  other.out = transposed(p->out), other.addend = transposed(p->addend);
  other.packed = NULL;
  return other;
}

static bool suits_dots(matrix a, matrix b) {
  return b.columns <= DOT_COLUMNS && a.column_step == 1 && a.columns >= 8 * REAL_LANES;
}

void gemm_choose(product *p) {
  const int64_t rows = p->a.rows, inner = p->a.columns, columns = p->b.columns;
  const bool few_rows = rows <= TILE_ROWS && p->b.column_step == 1;
  if (suits_dots(p->a, p->b) || suits_dots(transposed(p->b), transposed(p->a)))
    p->method = GEMM_DOTS, p->depth = 4 * DEEPEST;
  else if (few_rows && inner * columns > BLOCK && columns >= LONG_ROW)
    p->method = GEMM_STREAMED, p->depth = SLICE;
  else if (p->a.column_step != 1)
    p->method = GEMM_TILES, p->depth = DEPTH;
  else
    p->method = GEMM_TILES, p->depth = pc_clamp(BLOCK / 2 / pc_max(columns, 1), DEPTH, DEEPEST);
  p->turned = p->method == GEMM_DOTS && !suits_dots(p->a, p->b);
}

product gemm_piece(const product *p, int64_t row, int64_t column, int64_t rows, int64_t columns) {
  product piece = *p;
  piece.a = block_of(p->a, row, 0, rows, p->a.columns);
  piece.b = block_of(p->b, 0, column, p->b.rows, columns);
  piece.out = block_of(p->out, row, column, rows, columns);
  if (p->addend.data)
    piece.addend = block_of(p->addend, row, column, rows, columns);
  piece.packed = p->packed && column % PANEL == 0 ? p->packed + column * p->b.rows : NULL;
  return piece;
}

int64_t gemm_packed_size(matrix b) { return b.rows * pc_round_up(b.columns, PANEL); }

void gemm_pack(real *packed, matrix b) { pack_panels(packed, b, PANEL); }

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
PC_INLINE bool rows_collide(matrix m) { return m.row_step * sizeof(real) % 2048 == 0; }

// Of at least a vector each.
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
             .fetches =
                 b->a.columns >= 32 * 16 / pc_max(PANEL * sizeof(real) / 4, 16) && b->fetches,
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
  const bool copies = s.panels * PANEL >= 8 * LINE && s.a_step == 1 && s.depth >= 64 &&
                      s.depth <= DEPTH && rows_collide(b->a);
  _Alignas(64) real copy[TILE_ROWS * COPY_STEP];
  for (int64_t row = 0, rows; row < b->out.rows; row += rows) {
    // Two middling tiles keep the adders busier than a full one and a sliver.
    const int64_t left = b->out.rows - row;
    rows = left == usual || left > usual + 2 ? usual
           : left > TILE_ROWS                ? pc_min((left + 1) / 2, TILE_ROWS)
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

PC_INLINE void add_dots(vreal dots[][DOT_COLUMNS], const real *a[], const real *b, int64_t step,
                        int64_t k, int columns, int64_t count) {
  vreal rows[DOT_ROWS];
  for (int r = 0; r < DOT_ROWS; r++) {
    rows[r] = count == REAL_LANES ? REAL(load)(a[r] + k) : load_part(a[r] + k, count);
    fetch(a[r], k + 8 * LINE);
  }
  for (int c = 0; c < columns; c++) {
    const vreal column = REAL(load)(b + c * step + k);
    for (int r = 0; r < DOT_ROWS; r++)
      dots[r][c] = REAL(fma)(rows[r], column, dots[r][c]);
  }
}

// The columns of b lie `b_step` apart, padded with zeros.
PC_INLINE void dot_rows(const block *b, int columns) {
  real sums[DOT_ROWS * PANEL] = {0};
  for (int64_t row = 0; row < b->out.rows; row += DOT_ROWS) {
    const int64_t rows = pc_min(b->out.rows - row, DOT_ROWS), depth = b->a.columns;
    const real *a[DOT_ROWS];
    vreal dots[DOT_ROWS][DOT_COLUMNS];
    for (int r = 0; r < DOT_ROWS; r++) {
      a[r] = element(b->a, row + pc_min(r, rows - 1), 0);
      for (int c = 0; c < columns; c++)
        dots[r][c] = VZERO;
    }
    int64_t k = 0;
    for (; k + REAL_LANES <= depth; k += REAL_LANES)
      add_dots(dots, a, b->panels, b->b_step, k, columns, REAL_LANES);
    if (k < depth)
      add_dots(dots, a, b->panels, b->b_step, k, columns, (depth - k) & (REAL_LANES - 1));
    for (int r = 0; r < DOT_ROWS; r++)
      for (int c = 0; c < columns; c++)
        sums[r * PANEL + c] = lane_sum(dots[r][c]);
    finish_sums(sums, block_of(b->out, row, 0, rows, b->out.columns),
                part_of(b->addend, row, 0, rows, b->out.columns), b->alpha, b->beta);
  }
}

PC_FUNCTION(gemm_dots, block *job, matrix b, real *scratch) {
  job->b_step = pc_round_up(b.rows, REAL_LANES);
  job->panels = scratch;
  pack_panel(scratch, transposed(b), job->b_step);
  if (b.columns == 1)
    dot_rows(job, 1);
  else if (b.columns == 2)
    dot_rows(job, 2);
  else if (b.columns == 3)
    dot_rows(job, 3);
  else
    dot_rows(job, 4);
}

static void find_panels(block *job, const product *p, matrix b, const real *packed, real *scratch) {
  const int64_t whole = b.columns / PANEL * PANEL;
  const bool small = b.rows * pc_max(b.row_step, -b.row_step) <= SMALL || p->a.rows <= TILE_ROWS;
  job->fetches =
      p->a.rows * (p->a.columns + p->b.columns) > 4 * SMALL || p->addend.data == p->out.data;
  job->last_step = packed ? PANEL : pc_round_up(b.columns - whole, REAL_LANES);
  if (!packed && b.column_step == 1 && (small || p->method == GEMM_STREAMED)) {
    job->panels = b.data, job->b_step = b.row_step, job->panel_step = PANEL, job->last = scratch;
    job->streams = p->b.rows * p->b.columns > SMALL;
    if (whole < b.columns)
      pack_panels(scratch, block_of(b, 0, whole, b.rows, b.columns - whole), job->last_step);
    return;
  }
  if (!packed)
    pack_panels(scratch, b, job->last_step);
  job->panels = packed ? packed : scratch;
  job->b_step = PANEL;
  job->panel_step = PANEL * (packed ? p->b.rows : b.rows);
  job->last = job->panels + whole / PANEL * job->panel_step;
}

// Each tile's rows of a transposed a are gathered on their own, so that they fill few cache lines.
static void multiply_gathered(const block *whole, real *gathered) {
  const matrix a = whole->a;
  const int64_t rows = a.rows / TILE_ROWS * TILE_ROWS, columns = whole->out.columns;
  for (int64_t k = 0; k < a.columns; k++) {
    const real *from = element(a, 0, k);
    for (int64_t row = 0; row < GATHERED_ROWS + LINE; row += LINE)
      fetch(from, 8 * a.column_step + row);
    for (int64_t row = 0; row < rows; row += TILE_ROWS)
      memcpy(gathered + row * a.columns + k * TILE_ROWS, from + row, TILE_ROWS * sizeof(real));
    for (int64_t row = rows; row < a.rows; row++)
      gathered[rows * a.columns + k * TILE_ROWS + row - rows] = from[row];
  }
  block tile = *whole;
  for (int64_t row = 0; row < a.rows; row += TILE_ROWS) {
    const int64_t count = pc_min(a.rows - row, TILE_ROWS);
    tile.a = (matrix){gathered + row * a.columns, count, a.columns, 1, TILE_ROWS};
    tile.out = block_of(whole->out, row, 0, count, columns);
    tile.addend = part_of(whole->addend, row, 0, count, columns);
    multiply_block(&tile);
  }
}

// A transposed a would use one element of each cache line for each tile, so it is gathered.
static void multiply_in_pieces(const block *whole, const product *p, bool last, real *gathered) {
  const bool gathers = whole->a.column_step != 1 && whole->a.rows * whole->a.columns > SMALL;
  const bool by_tiles = gathers && whole->a.row_step == 1 && whole->out.columns >= 4 * LINE;
  const int64_t unit = by_tiles ? TILE_ROWS : REAL_LANES;
  const int64_t most = gathers ? pc_min(GATHERED_ROWS, GATHERED / whole->a.columns / unit * unit)
                       : p->finish ? GATHERED_ROWS
                                   : whole->out.rows;
  for (int64_t row = 0; row < whole->out.rows; row += most) {
    const int64_t rows = pc_min(whole->out.rows - row, most);
    block piece = *whole;
    piece.a = block_of(whole->a, row, 0, rows, whole->a.columns);
    piece.out = block_of(whole->out, row, 0, rows, whole->out.columns);
    piece.addend = part_of(whole->addend, row, 0, rows, whole->out.columns);
    if (by_tiles) {
      multiply_gathered(&piece, gathered);
    } else {
      if (gathers) {
        pack_panel(gathered, transposed(piece.a), most);
        piece.a = (matrix){gathered, rows, piece.a.columns, 1, most};
      }
      multiply_block(&piece);
    }
    if (last && p->finish)
      p->finish(p->context, piece.out);
  }
}

// Whole panels only.
static void multiply_in_slices(const block *job, matrix b, real *scratch) {
  const int64_t rows = job->out.rows;
  real *a = scratch + BLOCK;
  slice s = {a, NULL, b.row_step, 0, rows, b.columns / PANEL, scratch};
  memset(scratch, 0, rows * b.columns * sizeof(real));
  for (int64_t k = 0; k < b.rows; k += SLICE) {
    s.b = element(b, k, 0), s.depth = pc_min(b.rows - k, SLICE);
    for (int64_t r = 0; r < rows; r++)
      if (job->a.column_step == 1 && s.depth == SLICE)
        memcpy(a + r * SLICE, element(job->a, r, k), SLICE * sizeof(real));
      else
        for (int64_t i = 0; i < s.depth; i++)
          a[r * SLICE + i] = *element(job->a, r, k + i);
    gemm_slice(&s);
  }
  const vreal alpha = REAL(splat)(job->alpha), beta = REAL(splat)(job->beta);
  for (int64_t r = 0; r < rows; r++) {
    real *out = element(job->out, r, 0);
    const real *addend = job->addend.data ? element(job->addend, r, 0) : NULL;
    for (int64_t j = 0; j < b.columns; j += PANEL)
      for (int v = 0; v < PANEL; v += REAL_LANES) {
        const vreal sum = REAL(load)(scratch + j * rows + r * PANEL + v);
        REAL(store)(out + j + v, addend ? scaled_sum(sum, alpha, REAL(load)(addend + j + v), beta)
                                        : REAL(mul)(sum, alpha));
      }
  }
}

// Packing is slow if b comes from memory, or if its rows evict each other.
static bool suits_slices(const product *p) {
  const bool dense = p->b.column_step == 1 && p->out.column_step == 1 &&
                     (!p->addend.data || p->addend.column_step == 1);
  return p->a.rows > TILE_ROWS && p->a.rows <= SLICED_ROWS && p->method == GEMM_TILES &&
         !p->packed && dense && p->b.columns >= LONG_ROW &&
         p->b.rows * p->b.columns >=
             (p->a.rows <= 2 * TILE_ROWS && rows_collide(p->b) ? 4 : 30) * BLOCK;
}

static void multiply_upright(const product *p, real *scratch) {
  const bool slices = suits_slices(p);
  if (slices && p->out.columns % PANEL) {
    const int64_t rows = p->out.rows, whole = p->out.columns / PANEL * PANEL;
    const product left = gemm_piece(p, 0, 0, rows, whole),
                  right = gemm_piece(p, 0, whole, rows, p->out.columns - whole);
    multiply_upright(&left, scratch);
    multiply_upright(&right, scratch);
    return;
  }
  const int64_t inner = p->a.columns, columns = p->out.columns;
  const int64_t blocks = pc_max(pc_divide_up(inner, p->depth ? p->depth : DEPTH), 1);
  const int64_t depth = pc_divide_up(inner, blocks);
  const int64_t widest = slices                    ? BLOCK / 2 / p->a.rows / PANEL * PANEL
                         : p->method != GEMM_TILES ? 2048
                                                   : BLOCK / pc_max(depth, 64) / PANEL * PANEL;
  const int64_t width = pc_round_up(pc_divide_up(columns, pc_divide_up(columns, widest)), PANEL);
  for (int64_t column = 0; column < columns; column += width)
    for (int64_t k = 0; k < inner || k == 0; k += pc_max(depth, 1)) {
      const matrix b =
          block_of(p->b, k, column, pc_min(inner - k, depth), pc_min(columns - column, width));
      const matrix out = block_of(p->out, 0, column, p->out.rows, b.columns);
      const bool last = k + depth >= inner;
      block job = {block_of(p->a, 0, k, p->a.rows, b.rows), out,
                   k ? out : part_of(p->addend, 0, column, out.rows, b.columns), p->alpha,
                   k ? 1 : p->beta};
      if (p->method == GEMM_DOTS || slices) {
        if (slices)
          multiply_in_slices(&job, b, scratch);
        else
          gemm_dots(&job, b, scratch);
        if (last && p->finish)
          p->finish(p->context, out);
        continue;
      }
      find_panels(&job, p, b, p->packed ? p->packed + column * inner + k * PANEL : NULL, scratch);
      multiply_in_pieces(&job, p, last, scratch + BLOCK);
    }
}

void gemm_serial(const product *p, void *scratch) {
  if (!p->out.rows || !p->out.columns)
    return;
  if (p->method == GEMM_DOTS ? p->turned : p->out.column_step != 1 && p->out.columns > 1) {
    const product other = turned(p);
    multiply_upright(&other, scratch);
  } else {
    multiply_upright(p, scratch);
  }
}

typedef struct {
  const product *whole;
  int64_t down, across;
} grid;

static void multiply_cell(void *context, int64_t index, void *scratch) {
  const grid *g = context;
  const int64_t rows = g->whole->out.rows, columns = g->whole->out.columns;
  const int64_t tiles = pc_divide_up(rows, TILE_ROWS), panels = pc_divide_up(columns, PANEL);
  const int64_t y = index % g->down, x = index / g->down;
  const int64_t top = pc_share(tiles, y, g->down) * TILE_ROWS,
                left = pc_share(panels, x, g->across) * PANEL;
  const product piece = gemm_piece(
      g->whole, top, left, pc_min(pc_share(tiles, y + 1, g->down) * TILE_ROWS, rows) - top,
      pc_min(pc_share(panels, x + 1, g->across) * PANEL, columns) - left);
  gemm_serial(&piece, scratch);
}

// Cutting the columns repeats no packing, but each piece reads all of a. Cutting the rows packs b
// again for each piece, which costs little if it is tall. A shallow product mostly writes, which is
// faster in whole rows.
void gemm_parallel(const pc_job *job, const product *p) {
  const int64_t rows = p->out.rows, columns = p->out.columns;
  const int64_t threads =
      pc_clamp(rows * columns * (p->a.columns + 8.0) * sizeof(real) / 1.5e6 + 1, 1, job->threads);
  grid g = {p, 1, 1};
  const bool shallow = p->a.columns < 32 && rows >= 256 * threads;
  if (threads > 1 && !shallow && columns >= pc_min(rows, BLOCK / DEPTH * threads)) {
    const int64_t blocks =
        p->method == GEMM_TILES && !suits_slices(p) ? pc_divide_up(columns, BLOCK / DEPTH) : 1;
    g.across = pc_min(pc_round_up(blocks, threads), pc_divide_up(columns, PANEL));
  }
  if (threads > 1) {
    const int64_t needed = pc_divide_up(threads, g.across);
    g.down =
        needed * pc_clamp(rows / needed / 512, 1, pc_divide_up(8 * threads, needed * g.across));
    g.down = pc_min(g.down, pc_divide_up(rows, TILE_ROWS));
  }
  pc_fork(job, g.down * g.across, multiply_cell, &g);
}
