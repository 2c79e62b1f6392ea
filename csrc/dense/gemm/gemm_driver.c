// Chooses a method for a product, cuts it into blocks that fit the caches, and shares it between
// threads.
//
// Build: no scheduling
#include "dense/gemm/cells.h"
#include "dense/gemm/gemm_block.h"
#include "dense/gemm/gemm_dots.h"
#include "dense/gemm/gemm_slices.h"
#include "simd/real.h"

// Sizes count elements unless their names say otherwise.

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

// Threads.
enum {
  // The work that pays for waking one more thread, in multiply-adds times bytes of an element.
  THREAD_WORK = 1500000,
  STORE_WORK = 8, // writing a result costs about this many multiply-adds
  // A product with a shorter inner axis mostly writes, so it is cut into whole rows, if each thread
  // gets SHALLOW_ROWS.
  SHALLOW_DEPTH = 32,
  SHALLOW_ROWS = 256,
  // More tasks balance the threads better, but each reads b again.
  LEAST_TASK_ROWS = 512,
  MOST_TASKS_PER_THREAD = 8,
  // If this many threads need the same panels, they first pack them together. Fewer lose more by
  // reading them back from a far cache than they save.
  LEAST_SHARERS = 4,
  LEAST_SHARED_ROWS = 128,  // of a. Fewer are seldom cut
  MOST_SHARED = 64 * BLOCK, // of b at a time. More saves meetings, but takes memory
  BLOCK_COLUMNS = BLOCK / DEPTH,
};

static product turned(const product *p) {
  product other = *p;
  other.a = transposed(p->b), other.b = transposed(p->a);
  other.out = transposed(p->out), other.addend = transposed(p->addend);
  other.packed = NULL;
  other.ending = (gemm_ending){p->ending.job, p->ending.column, p->ending.row, true};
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
  piece.ending.row += row, piece.ending.column += column;
  return piece;
}

// A partial panel is `last_width` wide.
PC_FUNCTION(pack_panels, real *panels, matrix b, int64_t last_width) {
  int64_t column = 0;
  // Dense rows are read in order, a few at a time, which the prefetcher follows.
  if (b.column_step == 1) {
    column = b.columns / PANEL * PANEL;
    for (int64_t k = 0; k < b.rows; k += 4)
      for (int64_t j = 0; j < column; j += PANEL)
        for (int64_t row = k; row < pc_min(k + 4, b.rows); row++) {
          const real *from = b.data + row * b.row_step + j;
          for (int v = 0; v < PANEL; v += LINE)
            fetch(from, 4 * b.row_step + v);
          for (int v = 0; v < PANEL; v += REAL_LANES)
            REAL(store)(panels + j * b.rows + row * PANEL + v, REAL(load)(from + v));
        }
  }
  for (; column < b.columns; column += PANEL)
    pack_panel(panels + column * b.rows,
               block_of(b, 0, column, b.rows, pc_min(PANEL, b.columns - column)),
               column + PANEL <= b.columns ? PANEL : last_width);
}

int64_t gemm_packed_size(matrix b) { return b.rows * pc_round_up(b.columns, PANEL); }

void gemm_pack(real *packed, matrix b) { pack_panels(packed, b, PANEL); }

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

static void run_ending(gemm_ending at, int64_t row, int64_t column, int64_t rows, int64_t columns,
                       void *scratch) {
  if (at.job && at.is_transposed)
    pc_finish_lines(at.job, at.column + column, columns, at.row + row, rows, scratch);
  else if (at.job)
    pc_finish_lines(at.job, at.row + row, rows, at.column + column, columns, scratch);
}

// The block starts at `column`, and may be the `last` along the inner axis. A transposed a would
// use one element of each cache line for each tile, so it is gathered.
static void multiply_in_pieces(const block *whole, const product *p, int64_t column, bool last,
                               real *scratch) {
  real *gathered = scratch + BLOCK;
  const bool ends = last && p->ending.job;
  const bool gathers = whole->a.column_step != 1 && whole->a.rows * whole->a.columns > SMALL;
  const bool by_tiles =
      gathers && whole->a.row_step == 1 && whole->out.columns >= LEAST_TILEWISE_COLUMNS;
  const int64_t unit = by_tiles ? TILE_ROWS : REAL_LANES;
  const int64_t most = gathers ? pc_min(GATHERED_ROWS, GATHERED / whole->a.columns / unit * unit)
                       : p->finish || ends ? GATHERED_ROWS
                                           : whole->out.rows;
  for (int64_t row = 0, ended = 0; row < whole->out.rows; row += most) {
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
    const int64_t waiting = row + rows - ended, columns = piece.out.columns;
    if (ends && (waiting * columns >= FINISHED || row + rows == whole->out.rows)) {
      run_ending(p->ending, ended, column, waiting, columns, scratch);
      ended += waiting;
    }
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
        if (last)
          run_ending(p->ending, 0, column, out.rows, out.columns, scratch);
        continue;
      }
      find_panels(&job, p, b, p->packed ? p->packed + column * inner + k * PANEL : NULL, scratch);
      multiply_in_pieces(&job, p, column, last, scratch);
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
  const cell_side y = side_of_cell(g->whole->out.rows, TILE_ROWS, index % g->down, g->down);
  const cell_side x = side_of_cell(g->whole->out.columns, PANEL, index / g->down, g->across);
  const product piece = gemm_piece(g->whole, y.start, x.start, y.count, x.count);
  gemm_serial(&piece, scratch);
}

// Cutting the columns repeats no reading of b, but each piece reads all of a. So they are cut for
// as many of the threads as leaves the pieces a block wide, or half as wide as they are tall.
static int64_t threads_across(int64_t rows, int64_t columns, int64_t threads) {
  int64_t across = threads;
  while (across > 1 && (threads % across ||
                        columns / across < pc_min(rows * across / threads / 2, BLOCK_COLUMNS)))
    across--;
  return pc_max(across, pc_divide_up(threads, pc_divide_up(rows, TILE_ROWS)));
}

// A shallow product mostly writes, which is faster in whole rows.
static grid grid_for(const product *p, int64_t most_threads) {
  const int64_t rows = p->out.rows, columns = p->out.columns;
  const int64_t threads = pc_clamp(
      rows * columns * (p->a.columns + (double)STORE_WORK) * sizeof(real) / THREAD_WORK + 1, 1,
      most_threads);
  grid g = {p, 1, 1};
  if (threads == 1)
    return g;
  const bool shallow = p->a.columns < SHALLOW_DEPTH && rows >= SHALLOW_ROWS * threads;
  const int64_t abreast = shallow ? 1 : threads_across(rows, columns, threads);
  if (abreast > 1) {
    const int64_t blocks =
        p->method == GEMM_TILES && !suits_slices(p) ? pc_divide_up(columns, BLOCK_COLUMNS) : 1;
    g.across = pc_min(pc_round_up(blocks, abreast), pc_divide_up(columns, PANEL));
  }
  const int64_t needed = pc_divide_up(threads, pc_min(g.across, abreast));
  g.down = needed * pc_clamp(rows / needed / LEAST_TASK_ROWS, 1,
                             pc_divide_up(MOST_TASKS_PER_THREAD * threads, needed * g.across));
  g.down = pc_min(g.down, pc_divide_up(rows, TILE_ROWS));
  return g;
}

// How many columns of b are packed at a time for all threads, or 0 if each task packs its own.
static int64_t shared_columns(const product *p) {
  const int64_t inner = p->b.rows, columns = pc_round_up(p->b.columns, PANEL);
  if (p->method != GEMM_TILES || p->a.rows < LEAST_SHARED_ROWS || inner * columns <= BLOCK ||
      inner * pc_min(columns, BLOCK_COLUMNS) > MOST_SHARED)
    return 0;
  const int64_t turns = pc_divide_up(columns, MOST_SHARED / inner / PANEL * PANEL);
  return pc_round_up(pc_divide_up(columns, turns), PANEL);
}

int64_t gemm_shared_scratch(const product *p) {
  return shared_columns(p) * p->b.rows * sizeof(real);
}

typedef struct {
  matrix b;
  real *packed;
  int64_t tasks;
} packing;

static void pack_share(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const packing *all = context;
  const cell_side x = side_of_cell(all->b.columns, PANEL, index, all->tasks);
  gemm_pack(all->packed + x.start * all->b.rows,
            block_of(all->b, 0, x.start, all->b.rows, x.count));
}

static void multiply_with_shared_panels(const pc_job *job, const product *p, int64_t width) {
  for (int64_t column = 0; column < p->out.columns; column += width) {
    product slab = gemm_piece(p, 0, column, p->out.rows, pc_min(width, p->out.columns - column));
    packing all = {slab.b, job->scratch, pc_min(job->threads, pc_divide_up(slab.b.columns, PANEL))};
    pc_fork(job, all.tasks, pack_share, &all);
    slab.packed = all.packed;
    grid g = grid_for(&slab, job->threads);
    pc_fork(job, g.down * g.across, multiply_cell, &g);
  }
}

void gemm_parallel(const pc_job *job, const product *p) {
  if (!p->out.rows || !p->out.columns)
    return;
  grid g = grid_for(p, job->threads);
  const bool repacks =
      pc_min(g.down, job->threads) >= LEAST_SHARERS && !p->packed && p->out.column_step == 1;
  const int64_t room = repacks ? job->needs->scratch / sizeof(real) / pc_max(p->b.rows, 1) : 0;
  if (room >= PANEL && shared_columns(p))
    multiply_with_shared_panels(job, p, pc_min(shared_columns(p), room / PANEL * PANEL));
  else
    pc_fork(job, g.down * g.across, multiply_cell, &g);
}
