// The vector loops that fold one block of lines.
//
// Build: 32-byte vectors, no scheduling
#include "dense/reduce/rows_fold.h"
#include "simd/real.h"

enum { WAYS = 8 }; // vectors that are folded together, or rows that are read side by side
enum { STRETCH = WAYS * REAL_LANES, CACHE_LINE = 64 / sizeof(real) };

// Hardware prefetches a few long streams better than one, or than many short ones.
enum { STREAMS = 4 };

// Contiguous lines of a few whole vectors, as two streams. Returns how many lines it folded.
PC_INLINE int64_t fold_halves(fold kind, line_block b, int vectors, real *results) {
  const int64_t gap = b.count / (2 * REAL_LANES) * REAL_LANES;
  b.length = b.line_step = vectors * REAL_LANES;
  for (int64_t first = 0; first < gap; first += REAL_LANES)
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
      const int64_t line = first + half * gap;
      REAL(store)(results + line, fold_group(kind, &b, line, REAL_LANES, REAL_LANES));
    }
  return 2 * gap;
}

PC_INLINE void fold_in_groups(fold kind, line_block b, real *results) {
  const bool packed = kind != FOLD_DOT && kind != FOLD_PLACE && b.line_step == b.length;
  int64_t first = 0;
  if (packed && b.length == REAL_LANES)
    first = fold_halves(kind, b, 1, results);
  else if (packed && b.length == 2 * REAL_LANES)
    first = fold_halves(kind, b, 2, results);
  else if (packed && b.length == 3 * REAL_LANES)
    first = fold_halves(kind, b, 3, results);
  else if (packed && b.length == 4 * REAL_LANES)
    first = fold_halves(kind, b, 4, results);
  else if (packed && b.length && b.length <= QUAD_LANES)
    for (; first + REAL_LANES + QUAD_LANES <= b.count; first += REAL_LANES) {
      const real *data = b.data + first * b.length;
      prefetch_ahead(data, REAL_LANES * QUAD_LANES);
      REAL(store)(results + first,
                  fold_short_lines(kind, data, b.length, QUAD_LANES, QUAD_LANES * b.length,
                                   (companions){.greatest = b.greatest}));
    }
  for (; first + REAL_LANES <= b.count; first += REAL_LANES)
    REAL(store)(results + first, fold_group(kind, &b, first, REAL_LANES, REAL_LANES));
  if (first < b.count)
    REAL(store)(results + first, fold_group(kind, &b, first, b.count - first, REAL_LANES));
}

// Writes the fold of the lanes of each of `count` vectors, `gap` results apart.
PC_INLINE void write_folded(fold kind, const vreal v[], int count, bool greatest, real *results,
                            int64_t gap) {
#pragma GCC unroll 2
  for (int first = 0; first < count; first += REAL_LANES) {
    vreal group[REAL_LANES];
    real lanes[REAL_LANES];
#pragma GCC unroll 8
    for (int r = 0; r < REAL_LANES; r++)
      group[r] = v[(first + r) % count];
    REAL(store)(lanes, finished(kind, fold_lanes(kind, group), greatest));
#pragma GCC unroll 8
    for (int r = 0; r < pc_min(count, REAL_LANES); r++)
      results[(first + r) * gap] = lanes[r];
  }
}

// A stretch is folded on its own, which keeps chains of roundings short.
PC_INLINE vreal fold_stretch(fold kind, const line_block *b, int64_t line, int64_t at) {
  const real *data = b->data + line * b->line_step + at;
  vreal v[WAYS];
#pragma GCC unroll 8
  for (int w = 0; w < WAYS; w++)
    v[w] = finished(kind, REAL(load)(data + w * REAL_LANES), b->greatest);
  if (kind == FOLD_DOT || kind == FOLD_SQUARES) {
    const real *weights = kind == FOLD_DOT ? b->weights + at : data;
    vreal sum = REAL(mul)(v[0], REAL(load)(weights));
#pragma GCC unroll 8
    for (int w = 1; w < WAYS; w++)
      sum = REAL(fma)(v[w], REAL(load)(weights + w * REAL_LANES), sum);
    return sum;
  }
  return combine(kind, combine(kind, combine(kind, v[0], v[1]), combine(kind, v[2], v[3])),
                 combine(kind, combine(kind, v[4], v[5]), combine(kind, v[6], v[7])));
}

// Takes in the elements of `count` lines from `at` to `stop`, a vector at a time.
PC_INLINE void absorb_rest(fold kind, vreal partial[], const line_block *b, int64_t line, int count,
                           int64_t gap, int64_t at, int64_t stop) {
  for (; at + REAL_LANES <= stop; at += REAL_LANES)
#pragma GCC unroll 4
    for (int s = 0; s < count; s++)
      partial[s] = absorb_along(kind, partial[s], b, line + s * gap, at, REAL_LANES);
  if (at < stop)
#pragma GCC unroll 4
    for (int s = 0; s < count; s++)
      partial[s] = absorb_along(kind, partial[s], b, line + s * gap, at, stop & (REAL_LANES - 1));
}

// Reads only the first stretch that holds the line's extreme. `least` has each stretch's fold.
PC_INLINE vreal places_in(const line_block *b, int64_t line, const vreal least[]) {
  const vreal extreme = flipped(REAL(splat)(b->extremes[line]), b->greatest);
  int64_t at = 0;
  for (; at + STRETCH <= b->length; at += STRETCH, least++)
    if (v_any(v_or(REAL(eq)(*least, extreme), v_not(REAL(eq)(*least, *least)))))
      break;
  vreal places = neutral(FOLD_PLACE);
  absorb_rest(FOLD_PLACE, &places, b, line, 1, 0, at, pc_min(at + STRETCH, b->length));
  return places;
}

// Folds `count` lines that are `gap` lines apart.
PC_INLINE void fold_streams(fold kind, const line_block *b, int64_t line, int count, int64_t gap,
                            real *results) {
  const fold first = kind == FOLD_PLACE ? FOLD_LEAST : kind;
  vreal partial[STREAMS], least[STREAMS][BLOCK_ALONG / STRETCH];
  int64_t at = 0;
#pragma GCC unroll 4
  for (int s = 0; s < count; s++)
    partial[s] = neutral(first);
  for (int k = 0; at + STRETCH <= b->length; at += STRETCH, k++)
#pragma GCC unroll 4
    for (int s = 0; s < count; s++) {
      const vreal own = fold_stretch(first, b, line + s * gap, at);
      if (kind == FOLD_PLACE)
        least[s][k] = own;
      partial[s] = combine(first, partial[s], own);
    }
  absorb_rest(first, partial, b, line, count, gap, at, b->length);
  if (kind == FOLD_PLACE) {
    write_folded(first, partial, count, b->greatest, b->extremes + line, gap);
#pragma GCC unroll 4
    for (int s = 0; s < count; s++)
      partial[s] = places_in(b, line + s * gap, least[s]);
  }
  write_folded(kind, partial, count, b->greatest, results + line, gap);
}

PC_INLINE void fold_singly(fold kind, line_block b, real *results) {
  const int64_t gap = b.count / STREAMS;
  for (int64_t line = 0; line < gap; line++)
    fold_streams(kind, &b, line, STREAMS, gap, results);
  for (int64_t line = gap * STREAMS; line < b.count; line++)
    fold_streams(kind, &b, line, 1, 0, results);
}

// Takes `rows` elements, `gap` apart, of `count` adjacent lines into their results.
PC_INLINE void absorb_across(fold kind, const line_block *b, const companions with[], int64_t at,
                             int64_t rows, int64_t gap, int64_t line, int64_t count,
                             real *results) {
  vreal partial = neutral(kind);
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    companions own = with[r];
    if (kind == FOLD_PLACE)
      own.extreme = REAL(load)(b->extremes + line);
    partial =
        absorb(kind, partial, load_head(b->data + (at + r * gap) * b->step + line, count), own);
  }
  REAL(store)(results + line, combine(kind, REAL(load)(results + line), partial));
}

PC_INLINE void sweep_across(fold kind, const line_block *b, int64_t at, int rows, int64_t gap,
                            real *results) {
  companions with[WAYS];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
    with[r] = (companions){.weights = kind == FOLD_DOT
                                          ? REAL(splat)(b->weights[(at + r * gap) * b->weight_step])
                                          : VZERO,
                           .places = REAL(splat)(at + r * gap),
                           .greatest = b->greatest};
  int64_t line = 0;
  for (; rows == STREAMS && line + CACHE_LINE <= b->count; line += CACHE_LINE) {
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++)
      fetch(b->data, (at + r * gap) * b->step + line + 8 * CACHE_LINE);
#pragma GCC unroll 4
    for (int v = 0; v < CACHE_LINE; v += REAL_LANES)
      absorb_across(kind, b, with, at, rows, gap, line + v, REAL_LANES, results);
  }
  for (; line + REAL_LANES <= b->count; line += REAL_LANES)
    absorb_across(kind, b, with, at, rows, gap, line, REAL_LANES, results);
  if (line < b->count)
    absorb_across(kind, b, with, at, rows, gap, line, b->count & (REAL_LANES - 1), results);
  if (b->count <= 4 * REAL_LANES && gap == 1)
    prefetch_ahead(b->data + at * b->step, rows * b->count);
}

PC_INLINE void fold_across(fold kind, line_block b, real *results) {
  for (int64_t line = 0; line < b.count; line += REAL_LANES)
    REAL(store)(results + line, neutral(kind));
  int64_t at = 0;
  if (b.wide) {
    const int rows = kind < FOLD_LEAST ? STREAMS : WAYS; // extremes are bound by their arithmetic
    for (; at < b.length / rows; at++)
      sweep_across(kind, &b, at, rows, b.length / rows, results);
    at *= rows;
  }
  for (; at + WAYS <= b.length; at += WAYS)
    sweep_across(kind, &b, at, WAYS, 1, results);
  for (; at < b.length; at++)
    sweep_across(kind, &b, at, 1, 1, results);
  for (int64_t line = 0; kind == FOLD_LEAST && line < b.count; line += REAL_LANES)
    REAL(store)(results + line, finished(kind, REAL(load)(results + line), b.greatest));
}

// `fold_across` for fewer lines than a vector has lanes, whose results can stay in a register.
PC_INLINE void fold_across_few(fold kind, line_block b, real *results) {
  vreal own = VZERO;
  b.count &= REAL_LANES - 1;
  fold_across(kind, b, (real *)&own);
  REAL(store)(results, own);
}

PC_INLINE void fold_in_order(fold kind, line_order order, const line_block *b, real *results) {
  if (order == LINES_IN_GROUPS)
    fold_in_groups(kind, *b, results);
  else if (order == LINES_SINGLY)
    fold_singly(kind, *b, results);
  else if (b->count < REAL_LANES)
    fold_across_few(kind, *b, results);
  else
    fold_across(kind, *b, results);
}

void fold_block(fold kind, line_order order, const line_block *block, real *results) {
  switch (kind) {
  case FOLD_SUM:
    return fold_in_order(FOLD_SUM, order, block, results);
  case FOLD_SQUARES:
    return fold_in_order(FOLD_SQUARES, order, block, results);
  case FOLD_DOT:
    return fold_in_order(FOLD_DOT, order, block, results);
  case FOLD_LEAST:
    return fold_in_order(FOLD_LEAST, order, block, results);
  case FOLD_PLACE:
    return fold_in_order(FOLD_PLACE, order, block, results);
  }
}
