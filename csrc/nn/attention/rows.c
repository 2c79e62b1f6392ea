// Attention for a few queries: a score is a dot product along a key's row, and the lanes of the
// softmax are keys. While the keys of a block are read its values are fetched, and the reverse.
#include "nn/attention/attention.h"

enum { COLUMN_VECTORS = 8 };

static int64_t vectors_of(int64_t floats) { return pc_divide_up(floats, F32_LANES); }

int64_t scratch_for_rows(int64_t width, int64_t value_width) {
  return pc_round_up(FEW_QUERIES * (vectors_of(width) + vectors_of(value_width)) * VECTOR_BYTES,
                     PC_ALIGNMENT);
}

PC_INLINE void fetch_row(const float *row, int64_t floats) {
  for (int64_t x = 0; x < floats; x += 16)
    __builtin_prefetch(row + x);
}

// The scores of a vector of keys. The last key fills any lanes that are left.
PC_INLINE vf32 scores_of(const attention_head *head, const vf32 *query, int64_t key) {
  const int64_t left = head->width % F32_LANES, whole = head->width / F32_LANES;
  const float *rows[F32_LANES];
  vf32 sums[F32_LANES];
  EACH(k, F32_LANES) {
    rows[k] = row_at(head->k, pc_min(key + k, head->keys - 1));
    sums[k] = VZERO;
  }
  for (int64_t x = 0; x < whole; x++)
    EACH(k, F32_LANES) { sums[k] = f32_fma(f32_load(rows[k] + x * F32_LANES), query[x], sums[k]); }
  if (left)
    EACH(k, F32_LANES) {
      sums[k] = f32_fma(load_part(rows[k] + whole * F32_LANES, left), query[whole], sums[k]);
    }
  transpose(sums);
  vf32 even = sums[0], odd = sums[1];
  EACH(k, F32_LANES / 2 - 1) {
    even = f32_add(even, sums[2 * k + 2]);
    odd = f32_add(odd, sums[2 * k + 3]);
  }
  return f32_add(even, odd);
}

PC_INLINE vf32 masked_scores(const attention_head *head, vf32 scores, int64_t query, int64_t key) {
  masking by = unmasked();
  for (int m = 0; m < head->mask_count; m++)
    by = with_mask(by, head, m, mask_entries(head->masks + m, query, key, head->keys - key));
  const int64_t last = pc_min(query + head->diagonal, head->keys - 1) - key;
  const vint hidden = i32_gt(lane_numbers(), i32_splat(pc_clamp(last, -1, F32_LANES)));
  return masked(scores, hiding(by, hidden, -INFINITE));
}

// sums = sums·decay + weights·values, for some vectors of columns from x.
PC_INLINE void add_values(const attention_head *head, const float *weights, int64_t first,
                          int64_t count, vf32 decay, vf32 *sums, int64_t x, int vectors,
                          bool fetches) {
  const int64_t left = vectors > 1 ? F32_LANES : head->value_width - x * F32_LANES;
  vf32 own[COLUMN_VECTORS];
  EACH(v, vectors) { own[v] = VZERO; }
  for (int64_t key = 0; key < count; key++) {
    if (fetches)
      fetch_row(row_at(head->k, first + BLOCK_KEYS + key), head->width);
    const float *row = row_at(head->v, first + key) + x * F32_LANES;
    EACH(v, vectors) {
      own[v] = f32_fma(load_up_to(row + v * F32_LANES, left), f32_splat(weights[key]), own[v]);
    }
  }
  EACH(v, vectors) { sums[x + v] = f32_fma(sums[x + v], decay, own[v]); }
}

typedef struct {
  vf32 peak, total; // the same peak in all lanes, and a part of the total in each
  vf32 *query, *sums;
} progress;

static void add_block(const attention_head *head, int64_t query, progress *so_far, int64_t first) {
  const int64_t count = pc_min(BLOCK_KEYS, head->keys - first);
  float weights[BLOCK_KEYS], lanes[F32_LANES];
  vf32 peak = so_far->peak;
  for (int64_t key = 0; key < count; key += F32_LANES) {
    for (int k = 0; !query && k < F32_LANES; k++)
      fetch_row(row_at(head->v, first + key + k), head->value_width);
    const vf32 scores =
        masked_scores(head, scores_of(head, so_far->query, first + key), query, first + key);
    f32_store(weights + key, scores);
    peak = at_least(peak, scores);
  }
  f32_store(lanes, peak);
  EACH(k, F32_LANES) { peak = at_least(f32_splat(lanes[k]), peak); }
  const vf32 decay = weight_of(f32_sub(so_far->peak, peak));
  vf32 total = VZERO;
  for (int64_t key = 0; key < count; key += F32_LANES) {
    const vf32 weight = weight_of(f32_sub(f32_load(weights + key), peak));
    f32_store(weights + key, weight);
    total = f32_add(total, weight);
  }
  so_far->peak = peak, so_far->total = f32_fma(so_far->total, decay, total);

  const bool fetches = !query && first + BLOCK_KEYS < head->keys;
  const int64_t whole = head->value_width / F32_LANES;
  int64_t x = 0;
  for (; x + COLUMN_VECTORS <= whole; x += COLUMN_VECTORS)
    add_values(head, weights, first, count, decay, so_far->sums, x, COLUMN_VECTORS, fetches && !x);
  for (; x + 4 <= whole; x += 4)
    add_values(head, weights, first, count, decay, so_far->sums, x, 4, fetches && !x);
  for (; x < vectors_of(head->value_width); x++)
    add_values(head, weights, first, count, decay, so_far->sums, x, 1, fetches && !x);
}

void attend_by_rows(const attention_head *head, void *scratch) {
  const int64_t across = vectors_of(head->width), value_across = vectors_of(head->value_width);
  progress states[FEW_QUERIES];
  for (int64_t query = 0; query < head->queries; query++) {
    vf32 *own = (vf32 *)scratch + query * (across + value_across);
    states[query] = (progress){f32_splat(FIRST_PEAK), VZERO, own, own + across};
    const float *row = row_at(head->q, query);
    for (int64_t x = 0; x < across; x++) {
      const vf32 part = load_up_to(row + x * F32_LANES, head->width - x * F32_LANES);
      own[x] = f32_times(part, head->params->scale);
    }
    memset(own + across, 0, value_across * VECTOR_BYTES);
  }
  for (int64_t first = 0; first < head->keys; first += BLOCK_KEYS)
    for (int64_t query = 0; query < head->queries; query++)
      add_block(head, query, states + query, first);
  for (int64_t query = 0; query < head->queries; query++) {
    const float total = lane_sum(states[query].total);
    const vf32 share = share_of(head, f32_splat(total));
    for (int64_t x = 0; x < value_across; x++)
      store_up_to(row_at(head->out, query) + x * F32_LANES, f32_mul(states[query].sums[x], share),
                  head->value_width - x * F32_LANES);
    clear_if_undefined(head, query, total);
  }
}
