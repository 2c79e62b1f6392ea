// The loops around the micro-kernel, which also finishes its sums while they are in registers.
//
// Build: no scheduling
#include "nn/panels/panel_tiles.h"

enum {
  UNROLLED = 4,                            // terms
  ROW_BYTES = PANEL_WIDTH * sizeof(float), // of a panel
  // The last tiles of a block share the fetching of the next one, so that memory is never idle and
  // never waited for.
  MOST_FETCHING_TILES = 32,
  WIDEST = 8, // vectors in a tile of one row, which needs as many sums to keep the adders busy
  // Memory is a third quicker if it is read in this many places at once, and not far ahead.
  STREAMS = UNROLLED,
  STREAM_AHEAD = 4 * PANEL_WIDTH,
  LEAST_FETCHING_DEPTH = 48, // a shallower tile ends before its results could be fetched
};

typedef vf32 tile_sums[TILE_ROWS][WIDEST];

PC_INLINE int64_t column_offset(int64_t column, int64_t panel_step) {
  return (uint64_t)column / PANEL_WIDTH * panel_step + (uint64_t)column % PANEL_WIDTH;
}

// Left alone, the compiler keeps an address for each load of an unrolled loop, and spills them.
#define HIDE(value) __asm__("" : "+r"(value))

// Where a tile has got to. Every third row of x has a pointer, so that one register holds the
// offsets of the others.
typedef struct {
  const float *x[2], *weights;
  uintptr_t ahead;
  int64_t x_bytes; // between rows
  int64_t panel_step;
  int64_t fetch_bytes; // that `ahead` moves at every other term
} cursor;

PC_INLINE void add_term(tile_sums sums, cursor *at, int k, int rows, int vectors) {
  HIDE(at->x_bytes);
  vf32 line[WIDEST];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; v++)
    line[v] =
        f32_load(at->weights + k * PANEL_WIDTH + column_offset(v * F32_LANES, at->panel_step));
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    const char *row = (const char *)at->x[r / 3] + r % 3 * at->x_bytes;
    add_row(sums[r], (const float *)row + k, line, vectors);
  }
}

PC_INLINE void advance(cursor *at, int terms, int rows) {
  at->weights += terms * PANEL_WIDTH;
  HIDE(at->weights);
  for (int r = 0; r < rows; r += 3) {
    at->x[r / 3] += terms;
    HIDE(at->x[r / 3]);
  }
}

// A tile that `streams` is the only one to read its weights. If it has too few panels to make the
// streams, it fetches the next panel in that many parts.
PC_INLINE void fetch_weights(cursor *at, int k, int64_t part, int panels, bool streams) {
#pragma GCC unroll 8
  for (int panel = 0; panel < panels; panel++)
    if (streams && panels >= STREAMS)
      fetch(at->weights, panel * at->panel_step + k * PANEL_WIDTH + STREAM_AHEAD);
    else if (streams)
      fetch_later((const float *)at->ahead, (panels + panel) * at->panel_step + k * part);
    else if (k % 2)
      fetch_later((const float *)at->ahead, panel * at->panel_step);
  at->ahead += streams ? (k + 1 == STREAMS) * ROW_BYTES : k % 2 * at->fetch_bytes;
  HIDE(at->ahead);
}

PC_INLINE void add_terms(tile_sums sums, cursor at, int64_t depth, int rows, int vectors,
                         bool streams) {
  const int64_t part = depth * (PANEL_WIDTH / STREAMS);
#pragma GCC unroll 1
  for (; depth >= UNROLLED; depth -= UNROLLED, advance(&at, UNROLLED, rows))
#pragma GCC unroll 4
    for (int k = 0; k < UNROLLED; k++) {
      add_term(sums, &at, k, rows, vectors);
      fetch_weights(&at, k, part, pc_divide_up(vectors * F32_LANES, PANEL_WIDTH), streams);
    }
#pragma GCC unroll 1
  for (; depth > 0; depth--, advance(&at, 1, rows))
    add_term(sums, &at, 0, rows, vectors);
}

#define EACH_SUM(r, v, rows, vectors)                                                              \
  _Pragma("GCC unroll 8") for (int r = 0; r < rows; r++)                                           \
      _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++)

PC_INLINE float *vector_at(float_rows m, int64_t row, int64_t column, int r, int v) {
  return m.data + (row * m.step + column) + r * m.step + v * F32_LANES;
}

PC_INLINE void store_tile(const panel_block *b, tile_sums sums, int64_t row, int64_t column,
                          int rows, int vectors) {
  const float_rows addend = b->addend, residual = b->residual, out = b->out;
  if (b->alpha != 1)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_mul(sums[r][v], f32_splat(b->alpha));
  if (b->scales)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_mul(sums[r][v], f32_load(b->scales + column + v * F32_LANES));
  if (addend.data)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_add(sums[r][v], f32_load(vector_at(addend, row, column, r, v)));
  if (residual.data)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_add(sums[r][v], f32_load(vector_at(residual, row, column, r, v)));
  if (b->clamps)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = clamped(sums[r][v], f32_splat(b->limits.low), f32_splat(b->limits.high));
  EACH_SUM (r, v, rows, vectors)
    f32_store(vector_at(out, row, column, r, v), sums[r][v]);
}

PC_INLINE void fetch_tile(float_rows m, int64_t row, int64_t column, int rows, int vectors) {
  EACH_SUM (r, v, rows, vectors)
    if ((vectors - 1 - v) * F32_LANES % PANEL_WIDTH == 0)
      fetch(vector_at(m, row, column, r, v), 0);
}

// Tiles of one size: `count` of them down from `row`, and all that fit from `left` to `right`.
typedef struct {
  int64_t row, count, left, right;
  int64_t turn;        // of the first at fetching; negative if it has not come yet
  int64_t fetch_bytes; // as the cursor's
} tile_grid;

PC_INLINE void multiply_grid(const panel_block *b, const tile_grid *g, int rows, int vectors,
                             bool streams) {
  for (int64_t tile = 0, row = g->row; tile < g->count; tile++, row += rows) {
    const float *x = b->x.data + row * b->x.step;
    const int64_t ahead =
        b->ahead * sizeof(float) + pc_max(g->turn + tile, 0) * (b->depth / 2) * g->fetch_bytes;
    for (int64_t column = g->left; column < g->right; column += vectors * F32_LANES) {
      const float *weights = b->weights + column_offset(column, b->panel_step);
      if (!streams && b->depth >= LEAST_FETCHING_DEPTH) {
        fetch_tile(b->out, row, column, rows, vectors);
        if (b->residual.data)
          fetch_tile(b->residual, row, column, rows, vectors);
      }
      tile_sums sums;
      EACH_SUM (r, v, rows, vectors)
        sums[r][v] = f32_splat(0);
      add_terms(sums,
                (cursor){{x, rows > 3 ? x + 3 * b->x.step : x},
                         weights,
                         (uintptr_t)weights + (streams ? 0 : ahead),
                         b->x.step * (int64_t)sizeof(float),
                         b->panel_step,
                         g->fetch_bytes},
                b->depth, rows, vectors, streams);
      store_tile(b, sums, row, column, rows, vectors);
    }
  }
}

PC_INLINE void multiply_rows(const panel_block *b, const tile_grid *g, int64_t rows, int vectors,
                             bool streams) {
  if (rows == TILE_ROWS)
    multiply_grid(b, g, TILE_ROWS, vectors, streams);
  else if (rows == 5 && TILE_ROWS > 5)
    multiply_grid(b, g, 5, vectors, streams);
  else if (rows == 4 && TILE_ROWS > 4)
    multiply_grid(b, g, 4, vectors, streams);
  else if (rows == 3)
    multiply_grid(b, g, 3, vectors, streams);
  else if (rows == 2)
    multiply_grid(b, g, 2, vectors, streams);
  else
    multiply_grid(b, g, 1, vectors, streams);
}

PC_FUNCTION(multiply_panel_tiles, const panel_block *b, const tile_grid *g, int64_t rows,
            int64_t vectors) {
  if (vectors == WIDEST)
    multiply_grid(b, g, 1, WIDEST, true);
  else if (vectors == TILE_VECTORS && rows == b->rows)
    multiply_rows(b, g, rows, TILE_VECTORS, true);
  else if (vectors == TILE_VECTORS)
    multiply_rows(b, g, rows, TILE_VECTORS, false);
  else if (vectors == 2)
    multiply_rows(b, g, rows, 2, false);
  else
    multiply_rows(b, g, rows, 1, false);
}

// Covers what it can from `left` on with tiles of one width, and returns where they end. The rows
// are shared evenly, so no tile is a sliver.
static int64_t multiply_columns(const panel_block *b, int64_t left, int64_t vectors) {
  const int64_t right = b->columns - ((b->columns - left) & (vectors * F32_LANES - 1));
  if (left == right)
    return right;
  const int64_t tiles = pc_divide_up(b->rows, TILE_ROWS), low = b->rows / tiles,
                taller = b->rows % tiles;
  const int64_t to_come = tiles + pc_divide_up(b->rows_below, TILE_ROWS);
  const int64_t fetching = pc_min(b->rows_above / TILE_ROWS + to_come, MOST_FETCHING_TILES);
  const int64_t step = pc_divide_up(2 * ROW_BYTES, fetching);
  const int64_t turn = fetching - to_come;
  if (taller)
    multiply_panel_tiles(b, &(tile_grid){0, taller, left, right, turn, step}, low + 1, vectors);
  multiply_panel_tiles(
      b, &(tile_grid){taller * (low + 1), tiles - taller, left, right, turn + taller, step}, low,
      vectors);
  return right;
}

static float_rows padded(float *room, float_rows m, int64_t rows, int64_t columns) {
  for (int64_t r = 0; m.data && r < (m.step ? rows : 1); r++)
    f32_store(room + r * F32_LANES, load_part(m.data + r * m.step, columns));
  return (float_rows){m.data ? room : NULL, m.step ? F32_LANES : 0};
}

// Columns that fill no vector go through buffers.
static void multiply_edge(const panel_block *b, int64_t left) {
  enum { ROWS = 8 * TILE_ROWS };
  _Alignas(64) float addend[ROWS * F32_LANES], residual[ROWS * F32_LANES], out[ROWS * F32_LANES];
  const int64_t columns = b->columns - left;
  panel_block edge = *b;
  edge.columns = F32_LANES, edge.out = (float_rows){out, F32_LANES};
  float scales[F32_LANES];
  edge.scales =
      padded(scales, rows_from((float_rows){(float *)b->scales}, 0, left), 1, columns).data;
  edge.weights += column_offset(left, b->panel_step);
  for (int64_t row = 0; row < b->rows; row += ROWS) {
    edge.rows = pc_min(b->rows - row, ROWS), edge.x = rows_from(b->x, row, 0);
    edge.addend = padded(addend, rows_from(b->addend, row, left), edge.rows, columns);
    edge.residual = padded(residual, rows_from(b->residual, row, left), edge.rows, columns);
    multiply_columns(&edge, 0, 1);
    for (int64_t r = 0; r < edge.rows; r++)
      store_part(rows_from(b->out, row + r, left).data, f32_load(out + r * F32_LANES), columns);
  }
}

void multiply_panel_block(const panel_block *b) {
  int64_t left = b->rows == 1 ? multiply_columns(b, 0, WIDEST) : 0;
  for (int64_t vectors = TILE_VECTORS; vectors; vectors /= 2)
    left = multiply_columns(b, left, vectors);
  if (left < b->columns)
    multiply_edge(b, left);
}
