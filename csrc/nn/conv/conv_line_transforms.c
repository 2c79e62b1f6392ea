// Build: no scheduling
#include "nn/conv/conv_line.h"

// Transforms up to a vector of channels of one piece of a vector of filters.
static void pack_square(const line_scheme *l, const chunk *k, int64_t filter, int64_t piece,
                        int64_t channel, float *packed) {
  const int64_t channels = l->s.depth, count = pc_min(channels - channel, F32_LANES);
  vf32 terms[POINTS][F32_LANES];
  for (int f = 0; f < F32_LANES; f++) {
    vf32 taps[PIECE_TAPS];
    UNROLLED_FOR (int i = 0; i < PIECE_TAPS; i++) {
      const int64_t tap = piece * LINE_TILE + i - l->filter.lead;
      const bool is_own = tap >= 0 && (i || !piece); // the piece before has this one's first tap
      const float *weights =
          is_own ? weights_at(&l->s, k, filter + f, l->axis == 1 ? tap : 0, l->axis == 2 ? tap : 0)
                 : NULL;
      taps[i] = weights ? load_up_to(weights + channel, count) : VZERO;
    }
    transform_line_weights(taps, &terms[0][f], F32_LANES);
  }
  for (int point = 0; point < POINTS; point++) {
    if (piece >= pieces_at(l->filter, point))
      continue;
    float *to = packed + ((products_before(l->filter, point) + piece) * channels + channel) * STRIP;
    vf32 square[F32_LANES];
    load_transposed(square, (const float *)terms[point], F32_LANES);
    for (int i = 0; i < F32_LANES; i++)
      if (i < count)
        f32_store(to + i * STRIP, square[i]);
  }
}

void line_weights(const line_scheme *l, chunk k, float *packed) {
  const int64_t strip_size = products_before(l->filter, POINTS) * l->s.depth * STRIP;
  for (int64_t filter = 0; filter < CHUNK; filter += F32_LANES)
    for (int64_t piece = 0; piece < l->filter.pieces; piece++)
      for (int64_t channel = 0; channel < l->s.depth; channel += F32_LANES)
        pack_square(l, &k, filter, piece, channel,
                    packed + filter / STRIP * strip_size + filter % STRIP);
}

PC_INLINE const float *input_at(const segment *b, int64_t position) {
  return position >= b->first_input && position < b->stop_input
             ? (const float *)(b->x + position * b->x_step)
             : b->zeros;
}

PC_INLINE vf32 lane_sums(const vf32 vectors[F32_LANES]) {
  vf32 square[F32_LANES];
  load_transposed(square, (const float *)vectors, F32_LANES);
  UNROLLED_FOR (int half = F32_LANES / 2; half; half /= 2)
    UNROLLED_FOR (int i = 0; i < half; i++)
      square[i] = f32_add(square[i], square[i + half]);
  return *square;
}

// The sums of the magnitudes and of the squares, for each of a vector of pixels.
PC_INLINE void measure_pixels(const segment *b, int64_t first, int64_t channels) {
  enum { TOGETHER = 4 };
  const int64_t head = (channels - 1) % F32_LANES + 1;
  vf32 sums[F32_LANES], squares[F32_LANES];
  for (int done = 0; done < F32_LANES; done += TOGETHER) {
    const float *pixels[TOGETHER];
    vf32 sum[TOGETHER], square[TOGETHER];
    UNROLLED_FOR (int i = 0; i < TOGETHER; i++) {
      pixels[i] = input_at(b, first + done + i);
      sum[i] = f32_abs(load_up_to(pixels[i], head)), square[i] = f32_mul(sum[i], sum[i]);
    }
    for (int64_t c = head; c < channels; c += F32_LANES)
      UNROLLED_FOR (int i = 0; i < TOGETHER; i++) {
        const vf32 value = f32_abs(f32_load(pixels[i] + c));
        sum[i] = f32_add(sum[i], value), square[i] = f32_fma(value, value, square[i]);
      }
    UNROLLED_FOR (int i = 0; i < TOGETHER; i++)
      sums[done + i] = sum[i], squares[done + i] = square[i];
  }
  f32_store(b->sums + first, lane_sums(sums)), f32_store(b->lengths + first, lane_sums(squares));
}

void measure_line(const line_scheme *l, const segment *shared) {
  const segment b = *shared;
  const int64_t step = l->dilation, first = l->filter.lead * step;
  const int64_t stop = first + l->filter.taps * step;
  const int64_t span = (l->filter.pieces + 1) * LINE_TILE * step;
  const int64_t outputs = pc_round_up(b.tiles * LINE_TILE, F32_LANES);
  for (int64_t position = 0; position < outputs + span - step; position += F32_LANES)
    measure_pixels(&b, position, l->s.depth);
  // Those of the pixels give way to those of the patches, which read only later ones.
  for (int64_t position = 0; position < outputs; position += F32_LANES) {
    vf32 sum = VZERO, squares = f32_splat(LOST_SQUARES);
    int64_t at = position + first;
    for (; at < position + stop; at += step) {
      sum = f32_add(sum, f32_load(b.sums + at));
      squares = f32_add(squares, f32_load(b.lengths + at));
    }
    vf32 whole = squares;
    for (; at < position + span; at += step)
      whole = f32_add(whole, f32_load(b.lengths + at));
    f32_store(b.sums + position, sum), f32_store(b.lengths + position, f32_sqrt(squares));
    const vf32 nan_unless_finite = f32_sub(whole, whole);
    f32_store(b.tile_lengths + position, f32_add(f32_sqrt(whole), nan_unless_finite));
  }
}

PC_INLINE void transform_vector(const float *const *pixels, int64_t channel, int64_t count,
                                float *to, int64_t step) {
  vf32 inputs[POINTS], terms[POINTS];
  UNROLLED_FOR (int i = 0; i < POINTS; i++)
    inputs[i] = load_up_to(pixels[i] + channel, count);
  transform_line_inputs(inputs, terms);
  UNROLLED_FOR (int i = 0; i < POINTS; i++, to += step) {
    OPAQUE(to);
    f32_store(to, terms[i]);
  }
}

void line_inputs(const line_scheme *l, const segment *b) {
  const int64_t dilation = l->dilation, channels = l->s.depth, step = l->term_step;
  float *terms = b->terms;
  for (int64_t round = 0; round < b->rounds + l->filter.pieces - 1; round++)
    for (int64_t phase = 0; phase < dilation; phase++, terms += l->s.tile_step) {
      const float *pixels[POINTS];
      UNROLLED_FOR (int i = 0; i < POINTS; i++)
        pixels[i] = input_at(b, (round * LINE_TILE + i) * dilation + phase);
      int64_t c = 0;
      for (; c + F32_LANES <= channels; c += F32_LANES)
        transform_vector(pixels, c, F32_LANES, terms + c, step);
      if (c < channels)
        transform_vector(pixels, c, channels - c, terms + c, step);
    }
}

// A block's outputs for one chunk of filters.
typedef struct {
  const line_scheme *l;
  const segment *b;
  const chunk *k;
  const filter_sizes *filters;
  bounds limits;
  float bias[CHUNK];
} target;

PC_INLINE const float *residual_at(const target *t, int64_t position) {
  return (const float *)(t->b->residual + position * t->b->residual_step) + t->k->filter;
}

PC_INLINE float *output_at(const target *t, int64_t position) {
  return (float *)(t->b->out + position * t->b->out_step) + t->k->filter;
}

// Returns their size. So few results may all be small where their products are not.
PC_INLINE vf32 transform_back(const float *products, int64_t step, line_filter filter,
                              vf32 *results) {
  vf32 terms[POINTS];
  UNROLLED_FOR (int i = 0; i < POINTS; i++, products += step) {
    OPAQUE(products);
    terms[i] = i % (POINTS - 1) || pieces_at(filter, i) ? f32_load(products) : VZERO;
  }
  transform_line_products(terms, results);
  return size_of_line_products(terms);
}

// Stores those of a tile's results that are wanted, and first makes again those that cannot be
// trusted. See conv_winograd_risk.h.
__attribute__((noinline)) PC_FUNCTION(store_with_care, const target *t, const float *products,
                                      int64_t position, int64_t first) {
  const segment *b = t->b;
  const int64_t count = t->k->filters - first;
  vf32 results[LINE_TILE];
  const vf32 size = transform_back(products + first, t->l->product_step, t->l->filter, results);
  const vf32 need = need_of(b->tile_lengths[position], t->filters, first, size);
  const vf32 bias = f32_load(t->bias + first);
  for (int i = 0; i < LINE_TILE; i++, position += t->l->dilation) {
    if (position < b->first_output || position >= b->stop_output)
      continue;
    const vf32 residual = b->residual ? load_up_to(residual_at(t, position) + first, count) : VZERO;
    const vf32 terms =
        at_least(least_terms(t->filters, first, b->sums[position], b->lengths[position]),
                 f32_abs(results[i]));
    const vint at_risk = lanes_at_risk(results[i], terms, bias, residual, need, t->limits.low);
    if (v_any(at_risk)) {
      place at = b->start;
      *(t->l->axis == 1 ? &at.y : &at.x) += position;
      mend_lanes(&t->l->s, t->k, t->filters, at, first, at_risk, b->sums[position], need,
                 results + i);
    }
    const vf32 sum = f32_add(results[i], bias);
    store_up_to(output_at(t, position) + first,
                clamped(b->residual ? f32_add(sum, residual) : sum, f32_splat(t->limits.low),
                        f32_splat(t->limits.high)),
                count);
  }
}

// Stores whole vectors of a whole tile for as long as they are plainly safe, and says how far it
// got.
PC_INLINE int64_t store_quickly(const target *t, const float *products, int64_t position,
                                int64_t first, bool has_residual) {
  const segment *b = t->b;
  const filter_sizes *filters = t->filters;
  const int64_t dilation = t->l->dilation, step = t->l->product_step, count = t->k->filters;
  const int64_t out_step = dilation * b->out_step, residual_step = dilation * b->residual_step;
  const char *out = (char *)output_at(t, position), *residual = (char *)residual_at(t, position);
  const line_filter filter = t->l->filter;
  const float tile_length = b->tile_lengths[position];
  float sum = b->sums[position], length = b->lengths[position];
  UNROLLED_FOR (int i = 1; i < LINE_TILE; i++) {
    position += dilation;
    sum = b->sums[position] < sum ? b->sums[position] : sum;
    length = b->lengths[position] > length ? b->lengths[position] : length;
  }
  for (; first + F32_LANES <= count; first += F32_LANES) {
    vf32 results[LINE_TILE];
    const vf32 size = transform_back(products + first, step, filter, results);
    const vf32 bias = f32_load(t->bias + first);
    const vf32 terms =
        f32_add(at_least(least_terms(filters, first, sum, length), VZERO), f32_abs(bias));
    if (__builtin_expect(!is_plainly_enough(terms, tile_length, filters, first, size), 0))
      break;
    const vf32 low = f32_splat(t->limits.low), high = f32_splat(t->limits.high);
    const char *to = out + first * sizeof(float), *from = residual + first * sizeof(float);
    UNROLLED_FOR (int i = 0; i < LINE_TILE; i++, to += out_step, from += residual_step) {
      const vf32 whole = f32_add(results[i], bias);
      f32_store((char *)to,
                clamped(has_residual ? f32_add(whole, f32_load(from)) : whole, low, high));
    }
  }
  return first;
}

void line_outputs(const line_scheme *l, const segment *b, chunk k, const filter_sizes *filters) {
  const convolution *c = &l->s.c;
  const int64_t dilation = l->dilation;
  target t = {l, b, &k, filters, bounds_of(ACTIVATION_OF(c->params))};
  if (c->bias)
    memcpy(t.bias, c->bias + k.filter, k.filters * sizeof(float));
  const float *products = b->products;
  for (int64_t round = 0; round < b->rounds; round++)
    for (int64_t phase = 0; phase < dilation; phase++, products += CHUNK) {
      const int64_t position = round * LINE_TILE * dilation + phase;
      const bool is_whole =
          position >= b->first_output && position + (LINE_TILE - 1) * dilation < b->stop_output;
      for (int64_t first = 0; first < k.filters; first += F32_LANES) {
        if (is_whole)
          first = b->residual ? store_quickly(&t, products, position, first, true)
                              : store_quickly(&t, products, position, first, false);
        if (first < k.filters)
          store_with_care(&t, products, position, first);
      }
    }
}
