// Chooses a method for a product, cuts it into blocks that fit the caches, and shares it between
// threads.
//
// Build: no scheduling
#include "dense/gemm/gemm.h"
#include "dense/gemm/gemm_pack.h"
#include "dense/gemm/gemm_slices.h"
#include "simd/real.h"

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
};

// Dot products, for a b with few columns.
enum {
  DOT_COLUMNS = 4, // with more, a tile's lanes are full enough
  DOT_ROWS = 3,    // as many as leave all the sums in registers
  // A shorter dot product spends too much of its time adding up the lanes.
  SHORTEST_DOT = 8 * REAL_LANES,
  // Longer pieces add up the lanes less often, but their columns of b must stay in the cache.
  DOT_DEPTH = 4 * DEEPEST,
};

// Reading b once, where it lies, for an a with few rows.
enum {
  SLICED_ROWS = 16, // more rows of a pay for packing b
  // Shorter rows of b end before the processor has learnt to read ahead.
  LONG_ROW = VECTOR_BYTES < 32 ? 16 * PANEL : 16 * LINE,
  // A smaller b is likely in a cache, where packing it costs less than saving the sums between
  // slices.
  LEAST_SLICED = 30 * BLOCK,
  // The same if b's rows collide and a has at most two tiles of rows: packing then pays less.
  LEAST_SLICED_COLLIDING = 4 * BLOCK,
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

// Threads.
enum {
  // The work that pays for waking one more thread, in multiply-adds times bytes of an element.
  THREAD_WORK = 1500000,
  STORE_WORK = 8, // writing a result costs about this many multiply-adds
  // A product with a shorter inner axis mostly writes, so it is cut into whole rows, if each thread
  // gets SHALLOW_ROWS.
  SHALLOW_DEPTH = 32,
  SHALLOW_ROWS = 256,
  // More tasks balance the threads better, but each packs b again.
  LEAST_TASK_ROWS = 512,
  MOST_TASKS_PER_THREAD = 8,
};

static product turned(const product *p) {
  product other = *p;
  other.a = transposed(p->b), other.b = transposed(p->a);
  other.out = transposed(p->out), other.addend = transposed(p->addend);
  other.packed = NULL;
  return other;
}

static bool suits_dots(matrix a, matrix b) {
  return b.columns <= DOT_COLUMNS && a.column_step == 1 && a.columns >= SHORTEST_DOT;
}

void gemm_choose(product *p) {
  const int64_t rows = p->a.rows, inner = p->a.columns, columns = p->b.columns;
  const bool few_rows = rows <= TILE_ROWS && p->b.column_step == 1;
  if (suits_dots(p->a, p->b) || suits_dots(transposed(p->b), transposed(p->a)))
    p->method = GEMM_DOTS, p->depth = DOT_DEPTH;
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

PC_INLINE void add_dots(vreal dots[][DOT_COLUMNS], const real *a[], const real *b, int64_t step,
                        int64_t k, int columns, int64_t count) {
  vreal rows[DOT_ROWS];
  for (int r = 0; r < DOT_ROWS; r++) {
    rows[r] = count == REAL_LANES ? REAL(load)(a[r] + k) : load_part(a[r] + k, count);
    fetch(a[r], k + LINES_AHEAD * LINE);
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
      p->a.rows * (p->a.columns + p->b.columns) > LEAST_FETCHED || p->addend.data == p->out.data;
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
      fetch(from, LINES_AHEAD * a.column_step + row);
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
  const bool by_tiles =
      gathers && whole->a.row_step == 1 && whole->out.columns >= LEAST_TILEWISE_COLUMNS;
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

// The method of gemm_slices.h, for a b whose columns are whole panels.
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

// Slices beat packing where that is slow: if b comes from memory, or its rows evict each other.
static bool suits_slices(const product *p) {
  const bool dense = p->b.column_step == 1 && p->out.column_step == 1 &&
                     (!p->addend.data || p->addend.column_step == 1);
  return p->a.rows > TILE_ROWS && p->a.rows <= SLICED_ROWS && p->method == GEMM_TILES &&
         !p->packed && dense && p->b.columns >= LONG_ROW &&
         p->b.rows * p->b.columns >= (p->a.rows <= 2 * TILE_ROWS && rows_collide(p->b)
                                          ? LEAST_SLICED_COLLIDING
                                          : LEAST_SLICED);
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
  const int64_t widest = slices ? BLOCK / 2 / p->a.rows / PANEL * PANEL
                         : p->method != GEMM_TILES
                             ? UNPACKED_COLUMNS
                             : BLOCK / pc_max(depth, LEAST_COUNTED_DEPTH) / PANEL * PANEL;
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
  const int64_t threads = pc_clamp(
      rows * columns * (p->a.columns + (double)STORE_WORK) * sizeof(real) / THREAD_WORK + 1, 1,
      job->threads);
  grid g = {p, 1, 1};
  const bool shallow = p->a.columns < SHALLOW_DEPTH && rows >= SHALLOW_ROWS * threads;
  if (threads > 1 && !shallow && columns >= pc_min(rows, BLOCK / DEPTH * threads)) {
    const int64_t blocks =
        p->method == GEMM_TILES && !suits_slices(p) ? pc_divide_up(columns, BLOCK / DEPTH) : 1;
    g.across = pc_min(pc_round_up(blocks, threads), pc_divide_up(columns, PANEL));
  }
  if (threads > 1) {
    const int64_t needed = pc_divide_up(threads, g.across);
    g.down = needed * pc_clamp(rows / needed / LEAST_TASK_ROWS, 1,
                               pc_divide_up(MOST_TASKS_PER_THREAD * threads, needed * g.across));
    g.down = pc_min(g.down, pc_divide_up(rows, TILE_ROWS));
  }
  pc_fork(job, g.down * g.across, multiply_cell, &g);
}
