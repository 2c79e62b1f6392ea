#include "nn/conv_winograd.h"

// A tile's pixels of one phase. Those outside the ranges of rows and columns are 0.
typedef struct {
  const char *corner;
  int64_t row_stride, pixel_stride;
  int top, bottom, left, right;
} grid;

PC_INLINE void transform_vector(grid g, bool is_whole, int64_t count, float *terms, int64_t step,
                                conv_form form) {
  const int side = side_of(form);
  vf32 v[MOST_SIDE * MOST_SIDE];
  UNROLLED_FOR (int y = 0; y < side; y++, g.corner += g.row_stride) {
    const char *pixel = g.corner;
    UNROLLED_FOR (int x = 0; x < side; x++, pixel += g.pixel_stride) {
      const bool is_inside = is_whole || (y >= g.top && y < g.bottom && x >= g.left && x < g.right);
      OPAQUE(pixel);
      v[y * side + x] = is_inside ? load_up_to((const float *)pixel, count) : VZERO;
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

// How many of a tile's pixels along an axis come before `distance`.
PC_INLINE int pixels_before(const scheme *s, int64_t distance, int side) {
  return pc_clamp((distance + s->phases - 1) >> (s->phases - 1), 0, side); // there are 1 or 2
}

// Whole vectors are stored, so the phases must come in order.
PC_INLINE void transform_tile(const scheme *s, place at, float *terms, conv_form form) {
  const pc_view *in = s->c.x;
  const int side = side_of(form);
  const int64_t phases = s->phases, step = term_step(s->tile_step);
  const int64_t top = at.y * s->stride - s->padding[0], left = at.x * s->stride - s->padding[1];
  // The phases of a row are one run of channels, unless an edge parts them.
  const int64_t joined = left >= 0 && left + side * phases <= in->shape[2] ? phases : 1;
  const int64_t channels = joined * in->shape[3];
  for (int64_t y = top; y < top + phases; y++)
    for (int64_t x = left; x < left + phases; x += joined, terms += channels) {
      grid g = {pixel_at(in, at.image, y, x),
                phases * in->stride[1],
                phases * in->stride[2],
                pixels_before(s, -y, side),
                pixels_before(s, in->shape[1] - y, side),
                pixels_before(s, -x, side),
                pixels_before(s, in->shape[2] - x, side)};
      const bool is_whole = !g.top && !g.left && g.bottom == side && g.right == side;
      for (int64_t k = 0; k < channels; k += F32_LANES, g.corner += VECTOR_BYTES)
        if (is_whole && (HAS_MASKS || k + F32_LANES <= channels))
          transform_vector(g, true, HAS_MASKS ? channels - k : F32_LANES, terms + k, step, form);
        else
          transform_vector(g, false, channels - k, terms + k, step, form);
    }
}

void winograd_inputs(const scheme *s, const place *tiles, int64_t count, float *terms) {
  for (int64_t t = 0; t < count; t++, terms += s->tile_step)
    switch (side_of(s->c.form)) { // which is all that tells the inputs' transforms apart
    case 4:
      transform_tile(s, tiles[t], terms, SMALL_TILES);
      break;
    case 5:
      transform_tile(s, tiles[t], terms, SMALL_STRIDED);
      break;
    case 6:
      transform_tile(s, tiles[t], terms, LARGE_TILES);
      break;
    default:
      transform_tile(s, tiles[t], terms, LARGE_STRIDED);
    }
}
