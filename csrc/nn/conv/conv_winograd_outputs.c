// Build: no scheduling
#include "nn/conv/conv_winograd_risk.h"

// Where a tile's results go. Only those in the ranges of rows and columns are wanted.
typedef struct {
  char *out;
  const char *residual;
  int64_t out_stride, residual_stride, pixel_stride;
  int64_t ahead; // to results that will be stored soon
  int top, bottom, left, right;
  const float *bias;
  bounds limits;
  const tile_sizes *sizes;
  const filter_sizes *filters;
} target;

// Sums result (y, x) directly in the lanes where its `terms`, with the bias and residual, fall
// short of `need`. See conv_winograd_risk.h.
static __attribute__((noinline)) void mend_result(const scheme *s, const chunk *k, place at,
                                                  const target *t, int y, int x, int64_t first,
                                                  vf32 need, vf32 terms, vf32 *result) {
  const int64_t count = k->filters - first;
  const char *own = t->residual + y * t->residual_stride + x * t->pixel_stride;
  const vf32 bias = t->bias ? load_up_to(t->bias + first, count) : VZERO;
  const vf32 residual = t->residual ? load_up_to((const float *)own + first, count) : VZERO;
  const vint at_risk = lanes_at_risk(*result, terms, bias, residual, need, t->limits.low);
  if (v_any(at_risk))
    mend_lanes(s, k, t->filters, (place){at.image, at.y + y, at.x + x}, first, at_risk,
               t->sizes->sum[y * tile_of(s->c.form) + x], need, result);
}

// Makes again those of the wanted `results` that cannot be trusted.
__attribute__((noinline)) PC_FUNCTION(mend_results, const scheme *s, const chunk *k, place at,
                                      const target *t, int64_t first, vf32 need, vf32 bias,
                                      vf32 *results) {
  const int tile = tile_of(s->c.form), left = t->left, right = t->right;
  const tile_sizes *sizes = t->sizes;
  const filter_sizes *filters = t->filters;
  for (int y = t->top; y < t->bottom; y++)
    for (int x = left, i = y * tile + x; x < right; x++, i++) {
      const vf32 terms = at_least(least_terms(filters, first, sizes->sum[i], sizes->length[i]),
                                  f32_abs(results[i]));
      if (__builtin_expect(!is_enough(terms, bias, need), 0))
        mend_result(s, k, at, t, y, x, first, need, terms, results + i);
    }
}

// Stores the wanted `results`, whose rows are `step` apart, for up to a vector of filters.
PC_INLINE void store_results(target t, int64_t first, int64_t count, const vf32 *results,
                             int step) {
  const vf32 bias = t.bias ? load_up_to(t.bias + first, count) : VZERO;
  const vf32 low = f32_splat(t.limits.low), high = f32_splat(t.limits.high);
  char *out = t.out + t.top * t.out_stride;
  const char *residual = t.residual + t.top * t.residual_stride;
  UNROLLED_FOR (int y = 0; y < MOST_TILE; y++) {
    if (y < t.top || y >= t.bottom)
      continue;
    int64_t at = t.left * t.pixel_stride + first * sizeof(float);
    UNROLLED_FOR (int x = 0; x < MOST_TILE; x++) {
      if (x < t.left || x >= t.right)
        continue;
      OPAQUE(at);
      vf32 sum = f32_add(results[y * step + x], bias);
      if (t.residual)
        sum = f32_add(sum, load_up_to((const float *)(residual + at), count));
      store_up_to((float *)(out + at), clamped(sum, low, high), count);
      __builtin_prefetch(out + at + t.ahead);
      at += t.pixel_stride;
    }
    out += t.out_stride, residual += t.residual_stride;
  }
}

static __attribute__((noinline)) void
store_part_of_tile(const target *t, int64_t first, int64_t count, const vf32 *results, int tile) {
  store_results(*t, first, count, results, tile);
}

// One vector of filters, from the chunk's `first`.
PC_INLINE void finish_vector(const scheme *s, const chunk *k, place at, const target *shared,
                             const float *products, int64_t first, conv_form form) {
  const int side = side_of(form), tile = tile_of(form);
  vf32 v[MOST_SIDE * MOST_SIDE];
  UNROLLED_FOR (int x = 0; x < side; x++) {
    UNROLLED_FOR (int y = 0; y < side; y++)
      v[y * side + x] = f32_load(products + first + (x * side + y) * term_step(CHUNK));
    transform_products(v + x, side, form);
  }
  vf32 results[MOST_TILE * MOST_TILE];
  UNROLLED_FOR (int y = 0; y < tile; y++) {
    transform_products(v + y * side, 1, form);
    UNROLLED_FOR (int x = 0; x < tile; x++)
      results[y * tile + x] = v[y * side + x];
  }
  const int64_t count = k->filters - first;
  const vf32 need = need_of(shared->sizes->whole_length, shared->filters, first,
                            largest_of(results, tile * tile));
  const vf32 bias = shared->bias ? load_up_to(shared->bias + first, count) : VZERO;
  if (!is_enough(least_terms_in_tile(shared->sizes, shared->filters, first), bias, need))
    mend_results(s, k, at, shared, first, need, bias, results);
  target t = *shared;
  if (count >= F32_LANES && t.bottom - t.top == tile && t.right - t.left == tile) {
    t.top = t.left = 0, t.bottom = t.right = tile;
    store_results(t, first, F32_LANES, results, tile);
  } else {
    store_part_of_tile(shared, first, count, results, tile);
  }
}

PC_INLINE void finish_tiles(const scheme *s, chunk k, const place *tiles, int64_t count,
                            const float *products, const tile_sizes *sizes,
                            const filter_sizes *filters, conv_form form) {
  const convolution *c = &s->c;
  const activation function = ACTIVATION_OF(c->params);
  const int64_t spread = s->spread, tile = tile_of(form);
  const int64_t above = s->crop[0] - k.phase[0], before = s->crop[1] - k.phase[1];
  const int64_t top = pc_divide_up(c->top + above, spread),
                bottom = pc_divide_up(c->bottom + above, spread);
  const int64_t left = pc_divide_up(before, spread),
                right = pc_divide_up(c->out->shape[2] + before, spread);
  target t = {.out_stride = spread * c->out->stride[1],
              .residual_stride = c->residual ? c->residual->stride[1] : 0,
              .pixel_stride = spread * c->out->shape[3] * sizeof(float),
              .bias = c->bias ? c->bias + k.filter : NULL,
              .limits = bounds_of(function),
              .sizes = sizes,
              .filters = filters};
  t.ahead = 2 * tile * t.pixel_stride + 48; // which need not be aligned
  for (const place *at = tiles; at < tiles + count; at++, t.sizes++, products += CHUNK) {
    const int64_t row = at->y * spread - above, column = at->x * spread - before;
    t.out = (char *)((float *)pixel_at(c->out, at->image, row, column) + k.filter);
    if (c->residual)
      t.residual = (char *)((float *)pixel_at(c->residual, at->image, row, column) + k.filter);
    t.top = pc_clamp(top - at->y, 0, tile), t.bottom = pc_clamp(bottom - at->y, 0, tile);
    t.left = pc_clamp(left - at->x, 0, tile), t.right = pc_clamp(right - at->x, 0, tile);
    for (int64_t first = 0; first < k.filters; first += F32_LANES)
      finish_vector(s, &k, *at, &t, products, first, form);
    for (int y = t.top; y < t.bottom && !only_clamps(function); y++)
      for (int x = t.left; x < t.right; x++) {
        float *out = (float *)(t.out + y * t.out_stride + x * t.pixel_stride);
        activate_row(function, out, out, k.filters);
      }
  }
}

void winograd_outputs(const scheme *s, chunk k, const place *tiles, int64_t count,
                      const float *products, const tile_sizes *sizes, const filter_sizes *filters) {
  WITH_FORM(s->c.form, finish_tiles, s, k, tiles, count, products, sizes, filters);
}
