// Build: no scheduling
#include "nn/conv/conv_winograd_risk.h"

#include <math.h>

#define LEVEL 0.3f // of a filter's mean magnitude, which suits patches from dense to sparse

// Errors are to stay below a multiple of ε·S (see conv_winograd_risk.h). The multiple is the number
// of terms, as for a plain sum, kept within these limits.
enum { LEAST_UNITS = 512, MOST_UNITS = 2048 };

// The error of a form's results, in units of ε·‖tile‖·‖filter‖.
static float noise_of(conv_form form) {
  return form == LARGE_TILES || form == FOUR_TAPS ? 8
         : form == LINE_TILES                     ? 3
         : form == LARGE_STRIDED                  ? 2
                                                  : 1;
}

// How many taps of a row lie side by side in the weights.
static int64_t joined_taps(const scheme *s) { return s->spread > 1 ? 1 : s->size[1]; }

enum { FILTERS_TOGETHER = 4 }; // to hide each other's latency

#define EACH_FILTER(f) UNROLLED_FOR (int f = 0; f < FILTERS_TOGETHER; f++)

// A filter's magnitudes, the squares of them, and those of their gaps below the level. The last two
// are in units of the mean, which is 1 / `scale`.
typedef struct {
  vf32 scale, sum, squares, gaps;
} tally;

PC_INLINE void add_weights(tally *t, const float *weights, int64_t left, bool has_scale) {
  const vf32 magnitude = f32_abs(load_up_to(weights, left));
  if (!has_scale) {
    t->sum = f32_add(t->sum, magnitude);
    return;
  }
  const vf32 unit = f32_mul(magnitude, t->scale);
  vf32 gap = at_least(f32_sub(f32_splat(LEVEL), unit), VZERO);
  if (left < F32_LANES)
    gap = f32_where(i32_gt(i32_splat(left), lane_numbers()), gap);
  t->squares = f32_fma(unit, unit, t->squares), t->gaps = f32_fma(gap, gap, t->gaps);
}

// Beyond the chunk's last filter, it takes that one again.
PC_INLINE void tally_filters(const scheme *s, const chunk *k, int64_t first, tally *tallies,
                             bool has_scale) {
  const int64_t length = joined_taps(s) * s->c.x->shape[3];
  for (int64_t i = 0; i < s->size[0]; i++)
    for (int64_t j = 0; j < s->size[1]; j += joined_taps(s)) {
      const float *weights[FILTERS_TOGETHER];
      EACH_FILTER(f) { weights[f] = weights_at(s, k, pc_min(first + f, k->filters - 1), i, j); }
      int64_t c = 0;
      for (; c + F32_LANES <= length; c += F32_LANES)
        EACH_FILTER(f) { add_weights(tallies + f, weights[f] + c, F32_LANES, has_scale); }
      if (c < length)
        EACH_FILTER(f) { add_weights(tallies + f, weights[f] + c, length - c, has_scale); }
    }
}

void measure_filters(const scheme *s, chunk k, filter_sizes *sizes) {
  const int64_t terms = s->size[0] * s->size[1] * s->c.x->shape[3];
  const float share = noise_of(s->c.form) / pc_clamp(terms, LEAST_UNITS, MOST_UNITS);
  memset(sizes, 0, sizeof *sizes);
  sizes->likeness = s->depth < 16 ? 0 : 1.5f * s->depth * share * share; // few add up to little
  for (int64_t first = 0; first < k.filters; first += FILTERS_TOGETHER) {
    tally tallies[FILTERS_TOGETHER];
    EACH_FILTER(f) { tallies[f] = (tally){VZERO, VZERO, VZERO, VZERO}; }
    tally_filters(s, &k, first, tallies, false);
    EACH_FILTER(f) { tallies[f].scale = f32_splat(terms / lane_sum(tallies[f].sum)); }
    tally_filters(s, &k, first, tallies, true);
    EACH_FILTER(f) {
      const float sum = lane_sum(tallies[f].sum), mean = sum / terms;
      if (first + f >= k.filters || sum == 0)
        continue;
      if (!(sum > 0x1p-90f && sum < 0x1p40f)) { // the transforms could underflow or overflow
        sizes->need[first + f] = sum < 1 ? 0x1p-90f * share : NAN;
        continue;
      }
      sizes->level[first + f] = LEVEL * mean;
      sizes->shortfall[first + f] = sqrtf(lane_sum(tallies[f].gaps)) * mean;
      sizes->need[first + f] = sqrtf(lane_sum(tallies[f].squares)) * mean * share;
    }
  }
}

enum { MOST_SPAN = 12, RING = 16, ROWS_TOGETHER = 6 };

// The sum and the sum of squares of some pixels' magnitudes, with the lanes not yet added up.
typedef struct {
  vf32 sum, squares;
} moments;

PC_INLINE moments joined(moments a, moments b) {
  return (moments){f32_add(a.sum, b.sum), f32_add(a.squares, b.squares)};
}

// One column of a tile's inputs: its part in each row of patches, and in the whole.
typedef struct {
  moments patches[MOST_TILE];
  vf32 squares;
} column;

typedef struct {
  int tile, size, stride, span;
} tiling;

// The rows of a tile's inputs. Those outside the image point at others, and have no `mask`.
typedef struct {
  const float *start[MOST_SPAN];
  int32_t mask[MOST_SPAN];
  bool are_inside;
} tile_rows;

PC_INLINE void measure_column(const tile_rows *rows, int64_t x, int64_t channels, tiling t,
                              column *to) {
  moments pixels[MOST_SPAN];
  UNROLLED_FOR (int first = 0; first < t.span; first += ROWS_TOGETHER) {
#define EACH_ROW UNROLLED_FOR (int y = first; y < pc_min(first + ROWS_TOGETHER, t.span); y++)
    int64_t at = x * channels;
    const int64_t head = (channels - 1) % F32_LANES + 1, stop = at + channels;
    EACH_ROW {
      const vf32 value = load_up_to(rows->start[y] + at, head);
      pixels[y] = (moments){f32_abs(value), f32_mul(value, value)};
    }
    for (at += head; at < stop; at += F32_LANES)
      EACH_ROW {
        const vf32 value = f32_abs(f32_load(rows->start[y] + at));
        pixels[y] =
            (moments){f32_add(pixels[y].sum, value), f32_fma(value, value, pixels[y].squares)};
      }
    if (!rows->are_inside)
      EACH_ROW {
        const vint mask = i32_splat(rows->mask[y]);
        pixels[y] = (moments){f32_from_bits(v_and(f32_bits(pixels[y].sum), mask)),
                              f32_from_bits(v_and(f32_bits(pixels[y].squares), mask))};
      }
#undef EACH_ROW
  }
  UNROLLED_FOR (int i = 0; i < t.tile; i++) {
    moments patch = pixels[i * t.stride];
    UNROLLED_FOR (int y = 1; y < t.size; y++)
      patch = joined(patch, pixels[i * t.stride + y]);
    to->patches[i] = patch;
  }
  vf32 squares = to->patches[0].squares;
  UNROLLED_FOR (int y = t.size; y < t.span; y++)
    squares = f32_add(squares, pixels[y].squares);
  to->squares = squares;
}

PC_INLINE void clear_column(column *to, int tile) {
  UNROLLED_FOR (int i = 0; i < tile; i++)
    to->patches[i].sum = to->patches[i].squares = VZERO;
  to->squares = VZERO;
}

// Adds up the lanes of each of `count` vectors. Past them, it repeats the last.
PC_INLINE void store_lane_sums(float *to, vf32 *vectors, int count) {
  UNROLLED_FOR (int first = 0; first < count; first += F32_LANES) {
    vf32 square[F32_LANES];
    if (first + 1 == count) {
      f32_store(to + first, f32_splat(lane_sum(vectors[first])));
      break;
    }
    UNROLLED_FOR (int i = count; i < first + F32_LANES; i++)
      vectors[i] = vectors[count - 1];
    load_transposed(square, (const float *)(vectors + first), F32_LANES);
    UNROLLED_FOR (int half = F32_LANES / 2; half; half /= 2)
      UNROLLED_FOR (int i = 0; i < half; i++)
        square[i] = f32_add(square[i], square[i + half]);
    f32_store(to + first, *square);
  }
}

// Takes the roots of the sums of squares, with room for those that underflowed.
static void finish_sizes(tile_sizes *sizes, int count) {
  vf32 least = f32_splat(INFINITY), most = VZERO;
  for (int i = 0; i < count; i += F32_LANES) {
    const vf32 sum = f32_load(sizes->sum + i),
               length = f32_sqrt(f32_plus(f32_load(sizes->length + i), LOST_SQUARES));
    f32_store(sizes->length + i, length);
    least = at_most(least, sum),
    most = at_least(most, f32_div(length, f32_plus(sum, LOST_SQUARES)));
  }
  float sums[F32_LANES], ratios[F32_LANES], least_sum = INFINITY, most_ratio = 0;
  f32_store(sums, least), f32_store(ratios, most);
  UNROLLED_FOR (int i = 0; i < F32_LANES; i++) {
    least_sum = sums[i] < least_sum ? sums[i] : least_sum;
    most_ratio = ratios[i] > most_ratio ? ratios[i] : most_ratio;
  }
  sizes->least_sum = least_sum, sizes->most_ratio = most_ratio;
  sizes->whole_length =
      isfinite(sizes->whole_length) ? sqrtf(sizes->whole_length + LOST_SQUARES) : NAN;
}

// Neighbouring tiles share columns, which stay in a ring.
PC_INLINE void measure_tiling(const scheme *s, const place *tiles, int64_t count, tile_sizes *sizes,
                              tiling t) {
  const pc_view *in = s->c.x;
  column ring[RING];
  tile_rows rows = {0};
  int64_t x = 0;
  for (const place *at = tiles; at < tiles + count; at++, sizes++) {
    const int64_t top = at->y * t.stride - s->padding[0], left = at->x * t.stride - s->padding[1];
    if (at == tiles || at->x != at[-1].x + t.tile || at->y != at[-1].y ||
        at->image != at[-1].image) {
      x = left, rows.are_inside = top >= 0 && top + t.span <= in->shape[1];
      for (int y = 0; y < t.span; y++) {
        rows.mask[y] = -(top + y >= 0 && top + y < in->shape[1]);
        rows.start[y] = pixel_at(in, at->image, rows.mask[y] ? top + y : 0, 0);
      }
    }
    for (; x < left + t.span; x++)
      if (x >= 0 && x < in->shape[2] && in->shape[1])
        measure_column(&rows, x, in->shape[3], t, &ring[x & (RING - 1)]);
      else
        clear_column(&ring[x & (RING - 1)], t.tile);

#define COLUMN(j) ring[(left + (j)) & (RING - 1)]
    vf32 squares = VZERO;
    UNROLLED_FOR (int j = 0; j < t.span; j++)
      squares = f32_add(squares, COLUMN(j).squares);
    sizes->whole_length = lane_sum(squares);
    vf32 sums[MOST_TILE * MOST_TILE], lengths[MOST_TILE * MOST_TILE];
    for (int i = 0; i < t.tile; i++)
      UNROLLED_FOR (int j = 0; j < t.tile; j++) {
        moments patch = COLUMN(j * t.stride).patches[i];
        UNROLLED_FOR (int tap = 1; tap < t.size; tap++)
          patch = joined(patch, COLUMN(j * t.stride + tap).patches[i]);
        sums[i * t.tile + j] = patch.sum, lengths[i * t.tile + j] = patch.squares;
      }
#undef COLUMN
    store_lane_sums(sizes->sum, sums, t.tile * t.tile);
    store_lane_sums(sizes->length, lengths, t.tile * t.tile);
  }
}

void measure_tiles(const scheme *s, const place *tiles, int64_t count, tile_sizes *sizes) {
#define TILING(kind, taps, step)                                                                   \
  if (s->c.form == kind && s->size[0] == taps)                                                     \
  measure_tiling(                                                                                  \
      s, tiles, count, sizes,                                                                      \
      (tiling){tile_of(kind), taps, step, side_of(kind) * (is_strided(kind) ? 1 : step)})
  TILING(SMALL_TILES, 3, 1);
  TILING(LARGE_TILES, 3, 1);
  TILING(LARGE_TILES, 5, 2);
  TILING(LARGE_TILES, 6, 2);
  TILING(TWO_TAPS, 2, 1);
  TILING(TWO_TAPS, 4, 2);
  TILING(FOUR_TAPS, 7, 2);
  TILING(FOUR_TAPS, 8, 2);
  TILING(SMALL_STRIDED, 3, 2);
  TILING(LARGE_STRIDED, 3, 2);
  for (int64_t i = 0; i < count; i++)
    finish_sizes(sizes + i, tile_of(s->c.form) * tile_of(s->c.form));
}

// A filter's sum is the same however many are made with it.
PC_INLINE void sum_filters(const scheme *s, const chunk *k, place at, int64_t first,
                           const int *lanes, int count, float *results) {
  const pc_view *in = s->c.x;
  const int64_t *apart = s->c.params->dilation, together = apart[1] > 1 ? 1 : joined_taps(s);
  const int64_t top = at.y * s->stride - s->padding[0], left = at.x * s->stride - s->padding[1];
  const int64_t bottom = taps_within(in->shape[1] - top, s->size[0], apart[0]),
                first_tap = taps_within(-left, s->size[1], apart[1]),
                stop = taps_within(in->shape[2] - left, s->size[1], apart[1]);
  vf32 even[FILTERS_TOGETHER], odd[FILTERS_TOGETHER];
  UNROLLED_FOR (int f = 0; f < count; f++)
    even[f] = odd[f] = VZERO;
  for (int64_t i = taps_within(-top, s->size[0], apart[0]); i < bottom; i++)
    for (int64_t j = first_tap; j < stop; j += together) {
      const int64_t length = pc_min(together, stop - j) * in->shape[3];
      const float *x = pixel_at(in, at.image, top + i * apart[0], left + j * apart[1]);
      const float *weights[FILTERS_TOGETHER];
      UNROLLED_FOR (int f = 0; f < count; f++)
        weights[f] = weights_at(s, k, first + lanes[f], i, j);
      int64_t c = 0;
      for (; c + 2 * F32_LANES <= length; c += 2 * F32_LANES)
        UNROLLED_FOR (int f = 0; f < count; f++) {
          even[f] = f32_fma(f32_load(x + c), f32_load(weights[f] + c), even[f]);
          odd[f] =
              f32_fma(f32_load(x + c + F32_LANES), f32_load(weights[f] + c + F32_LANES), odd[f]);
        }
      for (; c < length; c += F32_LANES)
        UNROLLED_FOR (int f = 0; f < count; f++)
          even[f] = f32_fma(load_up_to(x + c, length - c), load_up_to(weights[f] + c, length - c),
                            even[f]);
    }
  UNROLLED_FOR (int f = 0; f < count; f++)
    results[lanes[f]] = lane_sum(f32_add(even[f], odd[f]));
}

// The padding's zeros times their weights: NaN if one is not finite.
static float sum_padding(const scheme *s, const chunk *k, place at, int64_t filter) {
  const pc_view *in = s->c.x;
  float sum = 0;
  for (int64_t i = 0, y = at.y * s->stride - s->padding[0]; i < s->size[0];
       i++, y += s->c.params->dilation[0])
    for (int64_t j = 0, x = at.x * s->stride - s->padding[1]; j < s->size[1];
         j++, x += s->c.params->dilation[1])
      if (y < 0 || y >= in->shape[1] || x < 0 || x >= in->shape[2])
        for (int64_t c = 0; c < in->shape[3]; c++)
          sum += 0 * weights_at(s, k, filter, i, j)[c];
  return sum;
}

void mend_lanes(const scheme *s, const chunk *k, const filter_sizes *sizes, place at, int64_t first,
                vint wanted, float magnitude, vf32 need, vf32 *sums) {
  if (magnitude == 0 && !v_any(v_not(f32_eq(need, need)))) {
    *sums = VZERO;
    return;
  }
  int32_t is_wanted[F32_LANES];
  float results[F32_LANES];
  v_store(is_wanted, wanted), f32_store(results, *sums);
  int lanes[F32_LANES], count = 0, done = 0;
  for (int lane = 0; lane < pc_min(k->filters - first, F32_LANES); lane++)
    if (is_wanted[lane])
      lanes[count++] = lane;
  for (; done + FILTERS_TOGETHER <= count; done += FILTERS_TOGETHER)
    sum_filters(s, k, at, first, lanes + done, FILTERS_TOGETHER, results);
  for (; done < count; done++)
    sum_filters(s, k, at, first, lanes + done, 1, results);
  for (int i = 0; i < count && !s->c.is_transposed; i++) // which has no zeros to multiply
    if (isnan(sizes->need[first + lanes[i]]))
      results[lanes[i]] += sum_padding(s, k, at, first + lanes[i]);
  *sums = f32_load(results);
}
