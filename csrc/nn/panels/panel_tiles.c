// The loops around the micro-kernel, which also finishes its sums while they are in registers.
//
// Build: no scheduling
#include "nn/panels/panel_tiles.h"

enum {
  UNROLLED = 4, // terms
  // The last tiles of a block share the fetching of the next one, so that memory is never waited
  // for. Each fetches a row of it at every other term, until its share is done.
  MOST_FETCHING_TILES = 32,
  TERMS_PER_FETCH = 2,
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

PC_INLINE int panels_in(int vectors) { return pc_divide_up(vectors * F32_LANES, PANEL_WIDTH); }

// Left alone, the compiler keeps an address for each load of an unrolled loop, and spills them.
#define HIDE(value) __asm__("" : "+r"(value))

// Where a tile has got to. Every third row of x has a pointer, so that one register holds the
// offsets of the others.
typedef struct {
  const float *x[2], *weights;
  int64_t x_bytes; // between rows
  int64_t panel_step;
} cursor;

#if defined(PC_AVX2)
// One register is spare, and the compiler spills sums if it may choose where each result goes.
PC_INLINE void add_in_place(vf32 sums[], const float *x, const vf32 line[], int vectors) {
  const vf32 factor = _mm256_broadcast_ss(x);
#pragma GCC unroll 8
  for (int v = 0; v < vectors; v++)
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sums[v]) : "x"(factor), "x"(line[v]));
}
#else
#define add_in_place add_row
#endif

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
    if (rows > 1)
      add_in_place(sums[r], (const float *)row + k, line, vectors);
    else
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

// Fetches what lies `ahead` of the weights during the first `fetching` terms.
PC_INLINE void add_shared_terms(tile_sums sums, cursor *at, int64_t depth, int64_t ahead,
                                int64_t fetching, int rows, int vectors) {
  const float *end = at->weights + depth / UNROLLED * UNROLLED * PANEL_WIDTH;
  const float *last_fetching = at->weights + fetching * PANEL_WIDTH;
  uintptr_t next = (uintptr_t)at->weights + ahead * sizeof(float);
#pragma GCC unroll 1
  for (; at->weights < end; advance(at, UNROLLED, rows)) {
    if (at->weights < last_fetching)
#pragma GCC unroll 2
      for (int k = 0; k < UNROLLED; k += TERMS_PER_FETCH, next += PANEL_WIDTH * sizeof(float))
        for (int panel = 0; panel < panels_in(vectors); panel++)
          fetch_later((const float *)next, panel * at->panel_step);
#pragma GCC unroll 4
    for (int k = 0; k < UNROLLED; k++)
      add_term(sums, at, k, rows, vectors);
  }
}

// For a tile that is the only one to read its weights. If it has too few panels to make the
// streams, it fetches the next ones in that many parts.
PC_INLINE void add_streamed_terms(tile_sums sums, cursor *at, int64_t depth, int rows,
                                  int vectors) {
  const int panels = panels_in(vectors);
  const int64_t part = depth * (PANEL_WIDTH / STREAMS);
  uintptr_t next = (uintptr_t)at->weights + panels * at->panel_step * sizeof(float);
#pragma GCC unroll 1
  for (; depth >= UNROLLED; depth -= UNROLLED, advance(at, UNROLLED, rows)) {
#pragma GCC unroll 4
    for (int k = 0; k < UNROLLED; k++) {
      add_term(sums, at, k, rows, vectors);
#pragma GCC unroll 8
      for (int panel = 0; panel < panels; panel++)
        if (panels >= STREAMS)
          fetch(at->weights, panel * at->panel_step + k * PANEL_WIDTH + STREAM_AHEAD);
        else
          fetch_later((const float *)next, panel * at->panel_step + k * part);
    }
    next += PANEL_WIDTH * sizeof(float);
    HIDE(next);
  }
}

#define EACH_SUM(r, v, rows, vectors)                                                              \
  _Pragma("GCC unroll 8") for (int r = 0; r < rows; r++)                                           \
      _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++)

// Visits a tile's vectors in order, a row at a time.
PC_INLINE float *next_vector(float_rows *m, int r, int v) {
  if (r && !v) {
    m->data += m->step;
    HIDE(m->data);
  }
  return m->data + v * F32_LANES;
}

PC_INLINE void add_rows(tile_sums sums, float_rows m, int64_t column, int rows, int vectors) {
  m.data += column;
  EACH_SUM (r, v, rows, vectors)
    sums[r][v] = f32_add(sums[r][v], f32_load(next_vector(&m, r, v)));
}

// The arrays, from a tile's row on.
typedef struct {
  float_rows out, addend, residual;
} tile_rows;

PC_INLINE void store_tile(const panel_block *b, const tile_rows *at, tile_sums sums, int64_t column,
                          int rows, int vectors) {
  if (__builtin_expect(b->alpha != 1, 0))
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_mul(sums[r][v], f32_splat(b->alpha));
  if (__builtin_expect(b->scales != NULL, 0))
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = f32_mul(sums[r][v], f32_load(b->scales + column + v * F32_LANES));
  if (at->addend.data)
    add_rows(sums, at->addend, column, rows, vectors);
  if (at->residual.data)
    add_rows(sums, at->residual, column, rows, vectors);
  if (b->clamps)
    EACH_SUM (r, v, rows, vectors)
      sums[r][v] = clamped(sums[r][v], f32_splat(b->limits.low), f32_splat(b->limits.high));
  float_rows out = {at->out.data + column, at->out.step};
  EACH_SUM (r, v, rows, vectors)
    f32_store(next_vector(&out, r, v), sums[r][v]);
}

PC_INLINE void fetch_tile(float_rows m, int64_t column, int rows, int vectors) {
  m.data += column;
  EACH_SUM (r, v, rows, vectors) {
    const float *vector = next_vector(&m, r, v);
    if ((vectors - 1 - v) * F32_LANES % PANEL_WIDTH == 0)
      fetch(vector, 0);
  }
}

// Tiles of one size: `count` of them down from `row`, and all that fit from `left` to `right`.
typedef struct {
  int64_t row, count, left, right;
  int64_t turn;     // of the first at fetching; negative if it has not come yet
  int64_t fetching; // the terms that each share takes
} tile_grid;

PC_INLINE void multiply_grid(const panel_block *b, const tile_grid *g, int rows, int vectors,
                             bool streams) {
  for (int64_t tile = 0, row = g->row; tile < g->count; tile++, row += rows) {
    const float *x = b->x.data + row * b->x.step;
    const tile_rows own = {rows_from(b->out, row, 0), rows_from(b->addend, row, 0),
                           rows_from(b->residual, row, 0)};
    const int64_t turn = g->turn + tile, fetching = turn < 0 ? 0 : g->fetching;
    const int64_t ahead = b->ahead + turn * fetching * (PANEL_WIDTH / TERMS_PER_FETCH);
    for (int64_t column = g->left; column < g->right; column += vectors * F32_LANES) {
      if (!streams && b->depth >= LEAST_FETCHING_DEPTH) {
        fetch_tile(own.out, column, rows, vectors);
        if (own.residual.data)
          fetch_tile(own.residual, column, rows, vectors);
      }
      tile_sums sums;
      EACH_SUM (r, v, rows, vectors)
        sums[r][v] = f32_splat(0);
      cursor at = {{x, x + (rows > 3 ? 3 * b->x.step : 0)},
                   b->weights + column_offset(column, b->panel_step),
                   b->x.step * (int64_t)sizeof(float),
                   b->panel_step};
      if (streams)
        add_streamed_terms(sums, &at, b->depth, rows, vectors);
      else
        add_shared_terms(sums, &at, b->depth, ahead, fetching, rows, vectors);
#pragma GCC unroll 1
      for (int64_t left = b->depth & (UNROLLED - 1); left; left--) {
        add_term(sums, &at, 0, rows, vectors);
        advance(&at, 1, rows);
      }
      store_tile(b, &own, sums, column, rows, vectors);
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
  const int64_t share = pc_round_up(pc_divide_up(b->depth * TERMS_PER_FETCH, fetching), UNROLLED);
  const int64_t terms = b->ahead ? pc_min(share, b->depth / UNROLLED * UNROLLED) : 0;
  const int64_t turn = fetching - to_come;
  if (taller)
    multiply_panel_tiles(b, &(tile_grid){0, taller, left, right, turn, terms}, low + 1, vectors);
  multiply_panel_tiles(
      b, &(tile_grid){taller * (low + 1), tiles - taller, left, right, turn + taller, terms}, low,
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
