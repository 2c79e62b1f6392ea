// The extreme of a small square or disc, with the rows above kept in registers. Each outline has a
// loop of its own, since choosing among registers at run time costs more than they save.
//
// Build: no scheduling
#include "image/filters/walk.h"
#include "image/rank/morphology.h"

typedef struct {
  order by;
  outline shape;
  int vectors;
} method;

PC_INLINE int reach_of(outline shape, int distance) {
  return shape >> 4 * __builtin_abs(distance) & 15;
}

// The extremes of a source row's centred runs are made once, for all the rows of the outline.
PC_INLINE void outline_step(walker *at, const void *context) {
  const method m = *(const method *)context;
  const int radius = reach_of(m.shape, 0);
  const int64_t pixel = at->channels * KEY_BYTES(m.by.type);
  UNROLLED (v, m.vectors) {
    const char *centre = at->source + radius * pixel + v * VECTOR_BYTES;
    vint runs[LARGEST_RADIUS + 1] = {keys_of(m.by, v_load(centre))};
    UNROLLED (k, radius) {
      const vint before = keys_of(m.by, v_load(centre - (k + 1) * pixel));
      const vint after = keys_of(m.by, v_load(centre + (k + 1) * pixel));
      runs[k + 1] = winning_keys(m.by, winning_keys(m.by, runs[k], before), after);
    }
    // Each kept vector has taken in one row fewer than the one before it.
    vint *kept = at->kept + v * 2 * radius;
    const vint outermost = runs[reach_of(m.shape, radius)];
    at->results[v] = pixels_of(m.by, winning_keys(m.by, kept[0], outermost));
    UNROLLED (k, 2 * radius - 1)
      kept[k] = winning_keys(m.by, kept[k + 1], runs[reach_of(m.shape, k + 1 - radius)]);
    kept[2 * radius - 1] = outermost;
  }
}

PC_INLINE void fold_outline(const stencil_band *band, order by, outline shape) {
  const int kept = 2 * reach_of(shape, 0), vectors = by.type == PC_U8 ? 1 : vectors_keeping(kept);
  const column sizes = {.elements = vectors * VECTOR_BYTES / KEY_BYTES(by.type),
                        .source_bytes = vectors * VECTOR_BYTES,
                        .kept = vectors * kept,
                        .vectors = vectors,
                        .outputs = 1,
                        .long_steps = is_float(by.type) || kept > 6};
  walk(band, sizes, outline_step, &(method){by, shape, vectors});
}

// Every type has the squares up to a side of 7, and the smallest disc. Up to 9, bytes also have the
// pixels within any distance of the centre, and OpenCV's ellipses.
// clang-format off
#define FOR_ALL_TYPES(apply, ...)                                                                  \
  apply(0x11, __VA_ARGS__) apply(0x222, __VA_ARGS__) apply(0x3333, __VA_ARGS__)                    \
  apply(0x01, __VA_ARGS__)
#define FOR_BYTES(apply, ...)                                                                      \
  apply(0x012, __VA_ARGS__) apply(0x122, __VA_ARGS__)                                              \
  apply(0x0223, __VA_ARGS__) apply(0x1233, __VA_ARGS__) apply(0x2333, __VA_ARGS__)                 \
  apply(0x02334, __VA_ARGS__) apply(0x12344, __VA_ARGS__) apply(0x13344, __VA_ARGS__)              \
  apply(0x23444, __VA_ARGS__)                                                                      \
  apply(0x022, __VA_ARGS__) apply(0x0233, __VA_ARGS__) apply(0x03344, __VA_ARGS__)
// clang-format on

#define DEFINE(shape, suffix, type)                                                                \
  BAND_FILTER(erode_##suffix##_##shape) { fold_outline(band, (order){type, LEAST}, shape); }       \
  BAND_FILTER(dilate_##suffix##_##shape) { fold_outline(band, (order){type, GREATEST}, shape); }
#define DEFINE_FOR_TYPE(suffix, type) FOR_ALL_TYPES(DEFINE, suffix, type)
FOR_EACH_TYPE(DEFINE_FOR_TYPE)
FOR_BYTES(DEFINE, u8, PC_U8)

typedef struct {
  outline shape;
  pc_dtype type;
  void (*ends[2])(const stencil_band *band);
} entry;

#define LIST(shape, suffix, type)                                                                  \
  {shape, type, {erode_##suffix##_##shape, dilate_##suffix##_##shape}},
#define LIST_FOR_TYPE(suffix, type) FOR_ALL_TYPES(LIST, suffix, type)

stencil outline_filter(order by, outline shape) {
  static const entry ALL[] = {FOR_EACH_TYPE(LIST_FOR_TYPE) FOR_BYTES(LIST, u8, PC_U8){0}};
  const entry *found = ALL;
  while (found->shape && (found->shape != shape || found->type != by.type))
    found++;
  return (stencil)BY_BANDS(found->ends[by.end], 2 * reach_of(shape, 0) * KEY_BYTES(by.type));
}
