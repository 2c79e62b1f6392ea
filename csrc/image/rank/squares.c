// The extreme of a small square, with the rows above kept in registers.
//
// Build: no scheduling
#include "image/filters/walk.h"
#include "image/rank/morphology.h"

typedef struct {
  order by;
  int side, vectors;
} square;

PC_INLINE void square_step(walker *at, const void *context) {
  const square s = *(const square *)context;
  const int64_t pixel = at->channels * KEY_BYTES(s.by.type);
  UNROLLED (v, s.vectors) {
    vint newest;
    UNROLLED (k, s.side) {
      const vint keys = keys_of(s.by, v_load(at->source + k * pixel + v * VECTOR_BYTES));
      newest = k ? winning_keys(s.by, newest, keys) : keys;
    }
    // Each kept vector has taken in one row fewer than the one before it.
    vint *kept = at->kept + v * (s.side - 1);
    at->results[v] = pixels_of(s.by, winning_keys(s.by, kept[0], newest));
    UNROLLED (k, s.side - 1)
      kept[k] = k < s.side - 2 ? winning_keys(s.by, kept[k + 1], newest) : newest;
  }
}

PC_INLINE void fold_square(const stencil_band *band, order by, int side) {
  const int vectors = by.type == PC_U8 ? 1 : vectors_keeping(side - 1);
  const int bytes = vectors * VECTOR_BYTES;
  const column shape = {.elements = bytes / KEY_BYTES(by.type),
                        .source_bytes = bytes,
                        .kept = vectors * (side - 1),
                        .vectors = vectors,
                        .outputs = 1,
                        .long_steps = is_float(by.type)};
  walk(band, shape, square_step, &(square){by, side, vectors});
}

#define DEFINE_SQUARES(name, type, end)                                                            \
  BAND_FILTER(name##_3x3) { fold_square(band, (order){type, end}, 3); }                            \
  BAND_FILTER(name##_5x5) { fold_square(band, (order){type, end}, 5); }                            \
  BAND_FILTER(name##_7x7) { fold_square(band, (order){type, end}, 7); }
#define DEFINE_BOTH(suffix, type)                                                                  \
  DEFINE_SQUARES(erode_##suffix, type, LEAST) DEFINE_SQUARES(dilate_##suffix, type, GREATEST)
FOR_EACH_TYPE(DEFINE_BOTH)

#define SQUARES(name, type)                                                                        \
  {BY_BANDS(name##_3x3, 2 * KEY_BYTES(type)), BY_BANDS(name##_5x5, 4 * KEY_BYTES(type)),           \
   BY_BANDS(name##_7x7, 6 * KEY_BYTES(type))}
#define LIST_BOTH(suffix, type)                                                                    \
  [type] = {SQUARES(erode_##suffix, type), SQUARES(dilate_##suffix, type)},

const stencil *square_filter(order by, int64_t side) {
  static const stencil ALL[][2][3] = {FOR_EACH_TYPE(LIST_BOTH)};
  return side == 3 || side == 5 || side == 7 ? &ALL[by.type][by.end][side / 2 - 1] : NULL;
}
