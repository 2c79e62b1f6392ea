// Build: no scheduling
#include "nn/conv/conv_winograd.h"

// A tile's pixels of one phase. Those outside the ranges of rows and columns are 0.
typedef struct {
  const char *corner;
  int64_t row_stride, pixel_stride;
  int top, bottom, left, right;
} grid;

// A narrow tile is whole, but has only part of a vector of channels. A paired one has so few that
// one vector takes both phases of its rows.
typedef enum { AT_EDGE, WHOLE, NARROW, PAIRED } tile_kind;

PC_INLINE vf32 load_pixel(const char *pixel, int64_t count, int64_t row_stride, tile_kind kind) {
  const vf32 channels = load_up_to((const float *)pixel, count);
#if VECTOR_BYTES == 64
  if (kind == PAIRED)
    return _mm512_mask_loadu_ps(channels, ((1 << count) - 1) << count,
                                pixel + row_stride / 2 - 4 * count);
#endif
  (void)row_stride, (void)kind;
  return channels;
}

PC_INLINE void transform_vector(grid g, tile_kind kind, int64_t count, float *terms, int64_t step,
                                conv_form form) {
  const int side = side_of(form);
  vf32 v[MOST_SIDE * MOST_SIDE];
  UNROLLED_FOR (int y = 0; y < side; y++, g.corner += g.row_stride) {
    const char *pixel = g.corner;
    UNROLLED_FOR (int x = 0; x < side; x++, pixel += g.pixel_stride) {
      const bool is_inside =
          kind != AT_EDGE || (y >= g.top && y < g.bottom && x >= g.left && x < g.right);
      OPAQUE(pixel);
      v[y * side + x] = is_inside ? load_pixel(pixel, count, g.row_stride, kind) : VZERO;
    }
    transform_inputs(v + y * side, 1, form);
  }
  UNROLLED_FOR (int x = 0; x < side; x++) {
    transform_inputs(v + x, side, form);
    UNROLLED_FOR (int y = 0; y < side; y++, terms += step) {
      OPAQUE(terms);
      f32_store(terms, v[y * side + x]);
    }
  }
}

PC_INLINE void transform_channels(grid g, tile_kind kind, int64_t channels, float *terms,
                                  int64_t step, conv_form form) {
  for (int64_t k = 0; k < channels; k += F32_LANES, g.corner += VECTOR_BYTES)
    transform_vector(g, kind, kind == WHOLE && !HAS_MASKS ? F32_LANES : channels - k, terms + k,
                     step, form);
}

// Forms whose tiles have the same side share one transform of the inputs.
#define TRANSFORM(name, kind)                                                                      \
  __attribute__((noinline)) PC_FUNCTION(name, const grid *g, int64_t channels, float *terms,       \
                                        int64_t step, int side) {                                  \
    if (side == 4)                                                                                 \
      transform_channels(*g, kind, channels, terms, step, SMALL_TILES);                            \
    else if (side == 5)                                                                            \
      transform_channels(*g, kind, channels, terms, step, SMALL_STRIDED);                          \
    else if (side == 6)                                                                            \
      transform_channels(*g, kind, channels, terms, step, LARGE_TILES);                            \
    else                                                                                           \
      transform_channels(*g, kind, channels, terms, step, LARGE_STRIDED);                          \
  }

TRANSFORM(winograd_edge_inputs, AT_EDGE)
TRANSFORM(winograd_whole_inputs, WHOLE)

// How many of a tile's pixels along an axis come before `distance`.
PC_INLINE int pixels_before(const scheme *s, int64_t distance, int side) {
  return pc_clamp((distance + s->phases - 1) >> (s->phases - 1), 0, side); // there are 1 or 2
}

// Whole vectors are stored, so the phases must come in order.
PC_INLINE void transform_tile(const scheme *s, place at, float *terms) {
  const pc_view *in = s->c.x;
  const int side = side_of(s->c.form);
  const int64_t phases = s->phases, step = term_step(s->tile_step), span = side * phases;
  const int64_t top = at.y * s->stride - s->padding[0], left = at.x * s->stride - s->padding[1];
  const bool fits_across = left >= 0 && left + span <= in->shape[2];
  const bool is_whole = fits_across && top >= 0 && top + span <= in->shape[1];
  // The phases of a row are one run of channels, unless an edge parts them.
  const int64_t joined = fits_across ? phases : 1, channels = joined * in->shape[3];
  grid g = {pixel_at(in, at.image, top, left), phases * in->stride[1], phases * in->stride[2]};
  if (HAS_MASKS && is_whole && phases == 2 && side == 6 && s->depth <= F32_LANES) {
    transform_vector(g, PAIRED, channels, terms, step, LARGE_TILES);
    return;
  }
  if (!HAS_MASKS && is_whole && phases == 2 && side == 6 && channels < F32_LANES) {
    for (int phase = 0; phase < 2; phase++, terms += channels, g.corner += in->stride[1])
      transform_vector(g, NARROW, channels, terms, step, LARGE_TILES);
    return;
  }
  const int64_t quick = !is_whole ? 0 : HAS_MASKS ? channels : channels / F32_LANES * F32_LANES;
  for (int64_t y = top; y < top + phases; y++)
    for (int64_t x = left; x < left + phases; x += joined, terms += channels) {
      g.corner = pixel_at(in, at.image, y, x);
      if (quick)
        winograd_whole_inputs(&g, quick, terms, step, side);
      if (quick == channels)
        continue;
      g.corner += quick * sizeof(float);
      g.top = pixels_before(s, -y, side), g.bottom = pixels_before(s, in->shape[1] - y, side);
      g.left = pixels_before(s, -x, side), g.right = pixels_before(s, in->shape[2] - x, side);
      winograd_edge_inputs(&g, channels - quick, terms + quick, step, side);
    }
}

void winograd_inputs(const scheme *s, const place *tiles, int64_t count, float *terms) {
  for (int64_t t = 0; t < count; t++)
    transform_tile(s, tiles[t], terms + t * s->tile_step);
}
