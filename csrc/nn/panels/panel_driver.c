// Cuts a product with panels into blocks that fit the caches, and shares it between threads.
//
// Neither factor is copied. A block of the weights stays in the level 2 cache while the rows of x
// pass it, and the next block arrives meanwhile.
#include "dense/gemm/cells.h"
#include "nn/panels/panel_tiles.h"

// Sizes count floats.
enum {
  DEEPEST = 1024,   // of a block. Deeper ones update `out` less often, but hold fewer columns
  BLOCK = 32 << 10, // of the weights
  // An x up to this size stays in the level 2 cache, so its blocks may be narrow. That shortens the
  // first one, which nothing has fetched.
  CACHED_X = 48 << 10,
  NARROW_BLOCK = 4 << 10,
  WIDTH_STEP = (PANEL + PANEL_WIDTH - 1) / PANEL_WIDTH * PANEL_WIDTH, // whole tiles and panels
  ACTIVATED = 4 << 10, // results that are still in the level 1 cache for their activation
  SHORTEST_RUN = 128,  // of columns, that pays for starting an activation or an ending
};

// Threads. Work counts multiply-adds.
enum {
  MOVE_WORK = 8,        // of reading a weight, or writing a result
  THREAD_WORK = 300000, // pays for one more thread
  TASK_WORK = 4000000,  // more tasks balance the threads better, but each starts with a cold cache
  MOST_TASKS_PER_THREAD = 8,
};

panel_product panels_piece(const panel_product *p, int64_t row, int64_t column, int64_t rows,
                           int64_t columns) {
  panel_product piece = *p;
  piece.rows = rows, piece.columns = columns;
  piece.x = rows_from(p->x, row, 0), piece.out = rows_from(p->out, row, column);
  piece.residual = rows_from(p->residual, row, column);
  piece.panels += column * p->depth;
  piece.scales = p->scales ? p->scales + column : NULL;
  piece.bias = p->bias ? p->bias + column : NULL;
  piece.ending.row += row, piece.ending.column += column;
  return piece;
}

// What the tiles leave undone.
static void finish(const panel_product *p, int64_t row, int64_t column, int64_t rows,
                   int64_t columns, void *scratch) {
  const int64_t joined = columns == p->out.step ? rows : 1;
  for (int64_t r = 0; !only_clamps(p->function) && r < rows; r += joined) {
    float *run = rows_from(p->out, row + r, column).data;
    activate_row(p->function, run, run, joined * columns);
  }
  if (p->ending.job)
    pc_finish_lines(p->ending.job, p->ending.row + row, rows, p->ending.column + column, columns,
                    scratch);
}

// The terms from `k` on, for all of a piece.
static panel_block block_at(const panel_product *p, int64_t k, int64_t depth) {
  const bool last = k + depth >= p->depth;
  return (panel_block){.rows = p->rows,
                       .depth = pc_min(depth, p->depth - k),
                       .columns = p->columns,
                       .x = rows_from(p->x, 0, k),
                       .out = p->out,
                       .addend = k ? p->out : (float_rows){(float *)p->bias},
                       .residual = last ? p->residual : (float_rows){0},
                       .weights = p->panels + k * PANEL_WIDTH,
                       .scales = p->scales,
                       .panel_step = p->depth * PANEL_WIDTH,
                       .ahead = last ? 0 : depth * PANEL_WIDTH,
                       .alpha = p->alpha,
                       .clamps = last && p->function.kind && only_clamps(p->function),
                       .limits = bounds_of(p->function)};
}

static int64_t block_width(const panel_product *p, int64_t depth) {
  if (p->rows <= TILE_ROWS) // each weight is used once
    return p->columns;
  const int64_t size = p->rows * p->depth <= CACHED_X ? NARROW_BLOCK : BLOCK;
  const int64_t most = pc_max(size / pc_max(depth, 1) / WIDTH_STEP, 1) * WIDTH_STEP;
  return pc_round_up(pc_divide_up(p->columns, pc_divide_up(p->columns, most)), WIDTH_STEP);
}

void panels_serial(const panel_product *p, void *scratch) {
  if (!p->rows || !p->columns)
    return;
  const int64_t depth = pc_divide_up(p->depth, pc_max(pc_divide_up(p->depth, DEEPEST), 1));
  const int64_t width = block_width(p, depth);
  const bool finishes = p->ending.job || !only_clamps(p->function);
  // A wide block is finished a few rows at a time, and narrow ones several at once.
  const int64_t finished = p->ending.job ? PC_FINISHED_BYTES / sizeof(float) : ACTIVATED;
  const int64_t height = finishes && width >= pc_min(p->columns, SHORTEST_RUN)
                             ? pc_max(finished / width / TILE_ROWS, 2) * TILE_ROWS
                             : p->rows;
  for (int64_t column = 0, waiting = 0; column < p->columns; column += width) {
    const int64_t right = pc_min(column + width, p->columns);
    const bool is_due = finishes && (right - waiting >= SHORTEST_RUN || right == p->columns);
    for (int64_t k = 0; k < p->depth || !k; k += pc_max(depth, 1)) {
      const bool last = k + depth >= p->depth;
      for (int64_t row = 0, rows; row < p->rows; row += rows) {
        rows = last && p->rows - row >= height + TILE_ROWS ? height : p->rows - row;
        const panel_product piece = panels_piece(p, row, column, rows, right - column);
        panel_block block = block_at(&piece, k, depth);
        if (last && right < p->columns)
          block.ahead = width * p->depth - k * PANEL_WIDTH;
        block.rows_below = p->rows - row - rows, block.rows_above = row;
        multiply_panel_block(&block);
        if (last && is_due)
          finish(p, row, waiting, rows, right - waiting, scratch);
      }
    }
    waiting = is_due ? right : waiting;
  }
}

typedef struct {
  const panel_product *whole;
  int64_t down, across;
} grid;

static void multiply_cell(void *context, int64_t index, void *scratch) {
  const grid *g = context;
  const cell_side y = side_of_cell(g->whole->rows, TILE_ROWS, index / g->across, g->down);
  const cell_side x = side_of_cell(g->whole->columns, WIDTH_STEP, index % g->across, g->across);
  const panel_product piece = panels_piece(g->whole, y.start, x.start, y.count, x.count);
  panels_serial(&piece, scratch);
}

// Each task reads all of one factor, so the larger one is cut.
void panels_parallel(const pc_job *job, const panel_product *p) {
  const double work = (p->rows + (double)MOVE_WORK) * (p->depth + MOVE_WORK) * p->columns;
  const int64_t threads = pc_clamp(work / THREAD_WORK, 1, job->threads);
  const int64_t tasks =
      threads > 1 ? threads * pc_clamp(work / threads / TASK_WORK, 1, MOST_TASKS_PER_THREAD) : 1;
  const int64_t tiles = pc_divide_up(p->rows, TILE_ROWS),
                steps = pc_divide_up(p->columns, WIDTH_STEP);
  grid g = {p, 1, 1};
  while (g.down * g.across < tasks && (g.down < tiles || g.across < steps)) {
    const bool is_tall = g.across == steps || p->rows * g.across > p->columns * g.down;
    const int64_t parts = g.down * g.across == 1 ? threads : 2;
    if (is_tall && g.down < tiles)
      g.down = pc_min(g.down * parts, tiles);
    else
      g.across = pc_min(g.across * parts, steps);
  }
  pc_fork(job, g.down * g.across, multiply_cell, &g);
}
