// The vector loops that fold one block of lines.
#include "dense/rows_fold.h"
#include "simd/real.h"

enum { WAYS = 8 }; // independent chains of arithmetic, or rows that are read side by side
enum { STRETCH = WAYS * REAL_LANES };

PC_INLINE void fold_in_groups(fold kind, line_block b, real *results) {
  int64_t first = 0;
  if (kind != FOLD_DOT && kind != FOLD_PLACE && b.line_step == b.length && b.length &&
      b.length <= QUAD_LANES)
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

// Where the first stretch of a line starts that may hold its extreme.
PC_INLINE int64_t skip_to_extreme(const line_block *b, int64_t line) {
  const real *data = b->data + line * b->line_step, extreme = b->extremes[line];
  int64_t at = 0;
  for (; at + STRETCH <= b->length; at += STRETCH) {
    vint missed = v_not(v_zero());
#pragma GCC unroll 8
    for (int w = 0; w < WAYS; w++) {
      const vreal a = REAL(load)(data + at + w * REAL_LANES);
      missed = isnan(extreme) ? v_and(missed, REAL(eq)(a, a))
                              : v_clear(missed, REAL(eq)(a, REAL(splat)(extreme)));
    }
    if (v_any(v_not(missed)))
      break;
  }
  return at;
}

PC_INLINE vreal fold_line(fold kind, const line_block *b, int64_t line) {
  vreal partial[WAYS];
  int64_t at = kind == FOLD_PLACE ? skip_to_extreme(b, line) : 0;
  const int64_t stop = kind == FOLD_PLACE ? pc_min(at + STRETCH, b->length) : b->length;
  for (int w = 0; w < WAYS; w++)
    partial[w] = neutral(kind);
  for (; at + STRETCH <= stop; at += STRETCH)
#pragma GCC unroll 8
    for (int w = 0; w < WAYS; w++)
      partial[w] = absorb_along(kind, partial[w], b, line, at + w * REAL_LANES, REAL_LANES);
  for (; at + REAL_LANES <= stop; at += REAL_LANES)
    partial[0] = absorb_along(kind, partial[0], b, line, at, REAL_LANES);
  if (at < stop)
    partial[1] = absorb_along(kind, partial[1], b, line, at, b->length & (REAL_LANES - 1));
#pragma GCC unroll 8
  for (int w = WAYS - 1; w > 0; w--)
    partial[(w - 1) / 2] = combine(kind, partial[(w - 1) / 2], partial[w]);
  return partial[0];
}

PC_INLINE void fold_singly(fold kind, line_block b, real *results) {
  for (int64_t line = 0; line < b.count; line++) {
    vreal same[REAL_LANES] = {fold_line(kind, &b, line)};
    for (int r = 1; r < REAL_LANES; r++)
      same[r] = same[0];
    store_head(results + line, finished(kind, fold_lanes(kind, same), b.greatest), 1);
  }
}

// Takes `rows` elements of `count` adjacent lines into their results.
PC_INLINE void absorb_across(fold kind, const line_block *b, const companions with[], int64_t at,
                             int64_t rows, int64_t line, int64_t count, real *results) {

  vreal partial = neutral(kind);
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    companions own = with[r];
    if (kind == FOLD_PLACE)
      own.extreme = REAL(load)(b->extremes + line);
    partial = absorb(kind, partial, load_head(b->data + (at + r) * b->step + line, count), own);
  }
  REAL(store)(results + line, combine(kind, REAL(load)(results + line), partial));
}

PC_INLINE void sweep_across(fold kind, const line_block *b, int64_t at, int rows, real *results) {
  companions with[WAYS];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
    with[r] = (companions){
        .weights = kind == FOLD_DOT ? REAL(splat)(b->weights[(at + r) * b->weight_step]) : VZERO,
        .places = REAL(splat)(at + r),
        .greatest = b->greatest};
  int64_t line = 0;
  for (; line + REAL_LANES <= b->count; line += REAL_LANES)
    absorb_across(kind, b, with, at, rows, line, REAL_LANES, results);
  if (line < b->count)
    absorb_across(kind, b, with, at, rows, line, b->count & (REAL_LANES - 1), results);
  if (b->count <= 2 * REAL_LANES)
    prefetch_ahead(b->data + at * b->step, rows * REAL_LANES);
}

PC_INLINE void fold_across(fold kind, line_block b, real *results) {
  for (int64_t line = 0; line < b.count; line += REAL_LANES)
    REAL(store)(results + line, neutral(kind));
  int64_t at = 0;
  for (; at + WAYS <= b.length; at += WAYS)
    sweep_across(kind, &b, at, WAYS, results);
  for (; at < b.length; at++)
    sweep_across(kind, &b, at, 1, results);
  for (int64_t line = 0; kind == FOLD_LEAST && line < b.count; line += REAL_LANES)
    REAL(store)(results + line, finished(kind, REAL(load)(results + line), b.greatest));
}

// The same bytes for less than a vector of lines, whose results can stay in a register.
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
