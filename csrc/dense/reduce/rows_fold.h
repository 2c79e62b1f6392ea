// The arithmetic of each fold, and folding a vector of lines at once.
#pragma once

#include "dense/reduce/rows.h"
#include "dense/rows_head.h"

#include <math.h>

static const real LANE_NUMBERS[8] = {0, 1, 2, 3, 4, 5, 6, 7};

PC_INLINE vreal neutral(fold kind) { return kind >= FOLD_LEAST ? REAL(splat)(INFINITY) : VZERO; }

// The greatest is found as the least of the negatives, which x86 finds sooner.
PC_INLINE vreal flipped(vreal a, bool greatest) {
  return REAL(from_bits)(v_xor(REAL(bits)(a), REAL(bits)(REAL(splat)(greatest ? -0.0 : 0.0))));
}

PC_INLINE vreal combine(fold kind, vreal a, vreal b) {
  if (kind == FOLD_PLACE) // small whole numbers are ordered as their upper bits are
    return REAL(from_bits)(u32_min(REAL(bits)(a), REAL(bits)(b)));
  return kind == FOLD_LEAST ? REAL(min)(a, b) : REAL(add)(a, b);
}

// What a fold needs besides the elements.
typedef struct {
  vreal weights, places, extreme;
  bool greatest;
} companions;

PC_INLINE vreal absorb(fold kind, vreal so_far, vreal a, companions with) {
  if (kind == FOLD_SQUARES || kind == FOLD_DOT)
    return REAL(fma)(a, kind == FOLD_DOT ? with.weights : a, so_far);
  if (kind == FOLD_PLACE) {
    const vint missed = v_clear(REAL(eq)(a, a), REAL(eq)(a, with.extreme));
    a = REAL(from_bits)(v_or(REAL(bits)(with.places), missed));
  }
  return combine(kind, so_far, kind == FOLD_LEAST ? flipped(a, with.greatest) : a);
}

PC_INLINE vreal finished(fold kind, vreal a, bool greatest) {
  return kind == FOLD_LEAST ? flipped(a, greatest) : a;
}

// Takes in `count` elements of a dense line, from `at` on.
PC_INLINE vreal absorb_along(fold kind, vreal so_far, const line_block *b, int64_t line, int64_t at,
                             int64_t count) {
  const vreal lanes = REAL(load)(LANE_NUMBERS);
  companions with = {.greatest = b->greatest};
  if (kind == FOLD_DOT)
    with.weights = load_head(b->weights + at, count);
  if (kind == FOLD_PLACE) {
    with.places = REAL(add)(lanes, REAL(splat)(at));
    with.extreme = REAL(splat)(b->extremes[line]);
  }
  const vreal next =
      absorb(kind, so_far, load_head(b->data + line * b->line_step + at, count), with);
  if (kind < FOLD_LEAST || (__builtin_constant_p(count) && count == REAL_LANES))
    return next;
  return REAL(select)(REAL(gt)(REAL(splat)(count), lanes), next, so_far);
}

// Within each quad: the neighbouring lanes of `a` combined, and then those of `b`.
PC_INLINE vreal fold_pairs(fold kind, vreal a, vreal b) {
#if !defined(PC_FLOAT64)
  return combine(kind, f32_from_bits(i32_evens(f32_bits(a), f32_bits(b))),
                 f32_from_bits(i32_odds(f32_bits(a), f32_bits(b))));
#else
  vreal pair[] = {a, b};
#if defined(PC_AVX2)
  transpose_blocks(pair);
#else
  transpose(pair);
#endif
  return combine(kind, pair[0], pair[1]);
#endif
}

PC_INLINE vreal fold_quads(fold kind, const vreal v[]) {
  const vreal first = fold_pairs(kind, v[0], v[1]);
  return sizeof(real) == 8 ? first : fold_pairs(kind, first, fold_pairs(kind, v[2], v[3]));
}

// Lane r is the fold of all lanes of v[r], in the same order for every r.
PC_INLINE vreal fold_lanes(fold kind, const vreal v[REAL_LANES]) {
#if defined(PC_AVX2)
  const vint low = (vint)fold_quads(kind, v), high = (vint)fold_quads(kind, v + HALF_LANES);
  return combine(kind, (vreal)_mm256_blend_epi32(low, high, 0xF0),
                 (vreal)_mm256_permute2x128_si256(low, high, 0x21));
#else
  return fold_quads(kind, v);
#endif
}

// The results of `count` lines from `first` on. Lanes beyond them repeat a line; a constant
// `period` lets the compiler drop the repeats.
PC_INLINE vreal fold_group(fold kind, const line_block *b, int64_t first, int64_t count,
                           int period) {
  vreal partial[REAL_LANES];
  int64_t lines[REAL_LANES], at = 0;
#pragma GCC unroll 8
  for (int r = 0; r < REAL_LANES; r++) {
    lines[r] = first + pc_min(r % period, count - 1);
    partial[r] = neutral(kind);
  }
  const real *stream = b->data + first * b->line_step; // as if the lines were contiguous
  const int64_t rest = b->length & (REAL_LANES - 1);

  for (; at < b->length - rest; at += REAL_LANES) {
    if (b->length < LONG_LINE / 2)
      prefetch_ahead(stream + at * count, pc_min(period, REAL_LANES) * REAL_LANES);
#pragma GCC unroll 8
    for (int r = 0; r < REAL_LANES; r++)
      partial[r] = absorb_along(kind, partial[r], b, lines[r], at, REAL_LANES);
  }
  if (rest) {
    prefetch_ahead(stream + at * count, pc_min(period, REAL_LANES) * REAL_LANES);
#pragma GCC unroll 8
    for (int r = 0; r < REAL_LANES; r++)
      partial[r] = absorb_along(kind, partial[r], b, lines[r], at, rest);
  }
  return finished(kind, fold_lanes(kind, partial), b->greatest);
}

// Gives the same results as `fold_group`, for contiguous lines that fit in a quad. Each quad takes
// `count` lines, and the next quad's are `step` elements on. Reads up to a quad from the start of
// each line.
PC_INLINE vreal fold_short_lines(fold kind, const real *data, int64_t length, int count,
                                 int64_t step, companions with) {
  const vint inside = REAL(gt)(REAL(splat)(length), load_quads(LANE_NUMBERS, 0));
  vreal partial[QUAD_LANES];
#pragma GCC unroll 4
  for (int r = 0; r < QUAD_LANES; r++) {
    partial[r] = absorb(kind, neutral(kind), load_quads(data + r % count * length, step), with);
    if (kind == FOLD_LEAST)
      partial[r] = REAL(select)(inside, partial[r], neutral(kind));
    else
      partial[r] = REAL(from_bits)(v_and(inside, REAL(bits)(partial[r])));
  }
  const vreal results = fold_quads(kind, partial);
  return finished(kind, QUADS > 1 ? combine(kind, results, neutral(kind)) : results, with.greatest);
}

// Finishes `count` dots. `addends` is dense, or NULL.
PC_INLINE vreal scale_dots(vreal sums, real alpha, const real *addends, real beta, int64_t count) {
  sums = REAL(mul)(sums, REAL(splat)(alpha));
  return addends ? REAL(fma)(load_head(addends, count), REAL(splat)(beta), sums) : sums;
}
