// What attention's two methods share. Both walk the keys in blocks, and keep for each query its
// highest score so far, the peak, and sums that are weighted by exp(score - peak).
#pragma once

#include "math/reals.h"
#include "nn/arithmetic.h"
#include "simd/real_lanes.h"

#define EACH(k, count) UNROLLED_FOR (int k = 0; k < (count); k++)

enum { MOST_MASKS = 3, BLOCK_KEYS = 96 };

// Which queries get weights of 0 where a softmax would give NaN.
enum { CLEARS_NONE, CLEARS_MASKED, CLEARS_ALL };

// The masks apply in order. A float one is added; a boolean one keeps a score or puts its fill.
typedef struct {
  int64_t query_axis; // of the output; the inputs have theirs last but one
  int64_t diagonal;   // query i sees the keys up to i + diagonal
  int64_t clears;
  int64_t hides_where[MOST_MASKS]; // the value, 0 or 1, at which a boolean mask puts its fill
  double fills[MOST_MASKS], scale;
} attention_params;

typedef struct {
  char *data;
  int64_t step; // in bytes
} spaced_rows;

PC_INLINE float *row_at(spaced_rows rows, int64_t y) {
  return (float *)(rows.data + y * rows.step);
}

typedef struct {
  spaced_rows rows;
  int64_t key_step;
  bool is_boolean;
} score_mask;

// Some queries, and the keys and values that they share.
typedef struct {
  const attention_params *params;
  spaced_rows q, k, v, out;
  score_mask masks[MOST_MASKS];
  int mask_count;
  int64_t queries, keys, width, value_width;
  int64_t diagonal; // counted from the first of these queries
} attention_head;

// For up to FEW_QUERIES queries, whose speed is that of reading the keys and the values.
enum { FEW_QUERIES = F32_LANES * 3 / 4 };
int64_t scratch_for_rows(int64_t width, int64_t value_width) PC_SYMBOL(scratch_for_rows);
void attend_by_rows(const attention_head *head, void *scratch) PC_SYMBOL(attend_by_rows);

int64_t scratch_for_panels(int64_t queries, int64_t width, int64_t value_width)
    PC_SYMBOL(scratch_for_panels);
void attend_by_panels(const attention_head *head, void *scratch) PC_SYMBOL(attend_by_panels);

// A finite peak to start from makes the weight of a score of -inf 0, and not NaN.
#define FIRST_PEAK (-FLT_MAX)
#define WEIGHTLESS (-70.0f)

// exp(x) for x up to 0. It is 0 from WEIGHTLESS down, so that no product becomes a slow denormal.
PC_INLINE vf32 weight_of(vf32 x) {
  // 2^rest is raised, and 2^n lowered, by as much as makes the least 2^n a zero.
  static const real series[] = {0.0013264727f * 0x1p26f, 0.009671513f * 0x1p26f,
                                0.055507336f * 0x1p26f,  0.24022242f * 0x1p26f,
                                0.693147f * 0x1p26f,     0x1p26f};
  const real rounder = ROUNDER + EXPONENT_BIAS - 26;
  const reals held = no_less(to_reals(x), WEIGHTLESS);
  const reals biased = multiply_add(held, all(LOG2_E), all(rounder));
  const reals rest = multiply_add(held, all(LOG2_E), rounder - biased);
  return to_vreal(SERIES(rest, series) * (reals)((words)biased << FRACTION_BITS));
}

// A masked score is (score & kept) + bias.
typedef struct {
  vint kept;
  vf32 bias;
} masking;

PC_INLINE masking unmasked(void) { return (masking){i32_splat(-1), VZERO}; }

PC_INLINE masking hiding(masking so_far, vint hidden, float fill) {
  return (masking){v_clear(so_far.kept, hidden), f32_select(hidden, f32_splat(fill), so_far.bias)};
}

PC_INLINE vf32 masked(vf32 score, masking by) {
  return f32_add(f32_where(by.kept, score), by.bias);
}

// Up to a vector of a mask's entries for one query. Booleans become integers.
PC_INLINE vf32 mask_entries(const score_mask *mask, int64_t query, int64_t key, int64_t count) {
  const char *at = (const char *)row_at(mask->rows, query) + key * mask->key_step;
  if (count >= F32_LANES && mask->key_step == (mask->is_boolean ? 1 : 4))
    return mask->is_boolean ? f32_from_bits(i32_load_u8(at)) : f32_load(at);
  int32_t lanes[F32_LANES] = {0};
  for (int64_t k = 0; k < pc_min(count, F32_LANES); k++, at += mask->key_step)
    if (mask->is_boolean)
      lanes[k] = *at;
    else
      memcpy(lanes + k, at, sizeof *lanes);
  return f32_load(lanes);
}

PC_INLINE masking with_mask(masking so_far, const attention_head *head, int index, vf32 entries) {
  if (!head->masks[index].is_boolean)
    return (masking){so_far.kept, f32_add(so_far.bias, entries)};
  const vint is_false = i32_eq(f32_bits(entries), v_zero());
  return hiding(so_far, v_xor(is_false, i32_splat(-head->params->hides_where[index])),
                head->params->fills[index]);
}

// What turns weighted sums into means.
PC_INLINE vf32 share_of(const attention_head *head, vf32 total) {
  const bool clears = head->params->clears != CLEARS_NONE || !head->keys;
  const vf32 share = f32_div(f32_splat(1), total);
  return clears ? f32_where(v_not(f32_eq(total, VZERO)), share) : share;
}

// Writes a query's result again if its weights are NaN and count as 0, which leaves a NaN only
// where a value is not finite.
static inline void clear_if_undefined(const attention_head *head, int64_t query, float total) {
  if (total == total || head->params->clears != CLEARS_ALL)
    return;
  for (int64_t x = 0, left; (left = head->value_width - x) > 0; x += F32_LANES) {
    vf32 sum = VZERO;
    for (int64_t key = 0; key < head->keys; key++)
      sum = f32_fma(load_up_to(row_at(head->v, key) + x, left), VZERO, sum);
    store_up_to(row_at(head->out, query) + x, sum, left);
  }
}
