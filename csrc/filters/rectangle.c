// The minimum, maximum or mean of a rectangle. Along a long side, runs of about its square root
// are combined first, and each serves several outputs.
#include "filters/lanes.h"

typedef enum { MINIMUM, MAXIMUM, MEAN } reduction;

typedef struct {
  reduction kind;
  pc_dtype lanes, pixels;
  int vectors; // that one step takes
} method;

// A side is `runs` runs of `run` elements, and then single ones.
typedef struct {
  int64_t length, run, runs;
} side;

PC_INLINE side split_side(int64_t length) {
  const int64_t run = length > 7 ? (int64_t)__builtin_sqrtf(length) : 1;
  return (side){length, run, run > 1 ? (uint32_t)length / (uint32_t)run : 0};
}

PC_INLINE vint combine(method by, vint a, vint b) {
  if (by.kind == MEAN)
    return lanes_add(by.lanes, a, b);
  if (by.lanes == PC_U8)
    return by.kind == MINIMUM ? u8_min(a, b) : u8_max(a, b);
  return by.kind == MINIMUM ? AS_F32(f32_min, a, b) : AS_F32(f32_max, a, b);
}

// Takes in the step at element i of a row of type `from`.
PC_INLINE void take(method by, vint values[], bool first, pc_dtype from, const char *line,
                    int64_t i) {
  for (int v = 0; v < by.vectors; v++) {
    const vint value = lanes_load(by.lanes, from, line, i + v * VECTOR_BYTES / lane_size(by.lanes));
    values[v] = first ? value : combine(by, values[v], value);
  }
}

PC_INLINE void put(method by, char *line, int64_t i, const vint values[]) {
  for (int v = 0; v < by.vectors; v++)
    v_store(line + i * lane_size(by.lanes) + v * VECTOR_BYTES, values[v]);
}

// Rounded division by the area, as a multiplication and a shift.
typedef struct {
  vint half, factor;
  int shift;
} divider;

PC_INLINE divider make_divider(pc_dtype lanes, int64_t area) {
  const int shift = 63 - __builtin_clzll(area), bits = lane_size(lanes) * 8;
  const int64_t factor = (int64_t)((double)((int64_t)1 << (bits + shift)) / area) + 1;
  if (lanes == PC_F32)
    return (divider){v_zero(), f32_bits(f32_splat(area))};
  return lanes == PC_I16 ? (divider){i16_splat(area / 2), i16_splat((int16_t)factor), shift}
                         : (divider){i32_splat(area / 2), i32_splat((int32_t)factor), shift};
}

PC_INLINE void finish(method by, char *out, int64_t i, vint values[], const divider *area) {
  for (int v = 0; v < by.vectors && by.kind == MEAN; v++)
    values[v] = by.lanes == PC_F32 ? AS_F32(f32_div, values[v], area->factor)
                : by.lanes == PC_I16
                    ? u16_shr(u16_mulhi(i16_add(values[v], area->half), area->factor), area->shift)
                    : u32_shr(u32_mulhi(i32_add(values[v], area->half), area->factor), area->shift);
  if (by.lanes == by.pixels)
    put(by, out, i, values);
  else if (by.lanes == PC_I16)
    v_store(out + i, u8_from_i16(values[0], values[1]));
  else
    v_store(out + i, u8_from_i32(values[0], values[1], values[2], values[3]));
}

// The ring's first plane has each row's horizontal result, and its second the run that ends there.
PC_INLINE void reduce_steps(const stencil_row *row, method by, side down, side across,
                            int64_t start, int64_t stop) {
  const int size = lane_size(by.lanes);
  const int64_t channels = row->channels, at = row->at, second = at + row->plane / size;
  const char *source = row->source, *runs = row->work;
  char *const *ring = row->ring, *out = row->out[0], *newest = ring[down.length - 1];
  const divider area = make_divider(by.lanes, down.length * across.length);
  for (int64_t i = start; i < stop; i += by.vectors * VECTOR_BYTES / size) {
    vint values[4];
    take(by, values, true, across.runs ? by.lanes : by.pixels, across.runs ? runs : source, i);
    for (int64_t k = 1; k < across.runs; k++)
      take(by, values, false, by.lanes, runs, i + k * across.run * channels);
    for (int64_t k = pc_max(across.runs * across.run, 1); k < across.length; k++)
      take(by, values, false, by.pixels, source, i + k * channels);
    put(by, newest, at + i, values);
    for (int64_t k = 1; k < down.run; k++)
      take(by, values, false, by.lanes, ring[down.length - 1 - k], at + i);
    if (down.runs)
      put(by, newest, second + i, values);
    if (!out)
      continue;
    for (int64_t k = 1; k < down.runs; k++)
      take(by, values, false, by.lanes, ring[down.length - 1 - k * down.run], second + i);
    for (int64_t k = pc_max(down.runs * down.run, 1); k < down.length; k++)
      take(by, values, false, by.lanes, ring[down.length - 1 - k], at + i);
    finish(by, out, i, values, &area);
  }
}

PC_INLINE void make_runs(const stencil_row *row, method by, side across) {
  const char *source = row->source;
  char *runs = row->work;
  const int64_t channels = row->channels,
                count = row->count + (across.length - across.run) * channels;
  OVERLAPPING_STEPS (i, count, by.vectors * VECTOR_BYTES / lane_size(by.lanes)) {
    vint values[4];
    take(by, values, true, by.pixels, source, i);
    for (int64_t k = 1; k < across.run; k++)
      take(by, values, false, by.pixels, source, i + k * channels);
    put(by, runs, i, values);
  }
}

PC_INLINE void reduce_any(const stencil_row *row, method by, int64_t start, int64_t stop) {
  const side across = split_side(row->width);
  if (across.runs && !start)
    make_runs(row, by, across);
  reduce_steps(row, by, split_side(row->height), across, start, stop);
}

PC_INLINE void reduce_row(const stencil_row *row, reduction kind, pc_dtype lanes, pc_dtype pixels) {
  const method by = {kind, lanes, pixels, lane_size(lanes)};
  const int64_t size = row->height == row->width && lanes != PC_I32 ? row->width : 0;
  if (size == 3)
    return reduce_steps(row, by, (side){3, 1}, (side){3, 1}, 0, row->count);
  if (size == 5)
    return reduce_steps(row, by, (side){5, 1}, (side){5, 1}, 0, row->count);
  // A block of bytes is one vector: too little to pay for the loops around it.
  const int64_t bulk = lanes == PC_U8 ? row->count & -(4 * VECTOR_BYTES) : 0;
  if (bulk)
    reduce_any(row, (method){kind, lanes, pixels, 4}, 0, bulk);
  if (bulk < row->count)
    reduce_any(row, by, bulk, row->count);
}

STENCIL_ROW(erode_u8) { reduce_row(row, MINIMUM, PC_U8, PC_U8); }
STENCIL_ROW(erode_f32) { reduce_row(row, MINIMUM, PC_F32, PC_F32); }
STENCIL_ROW(dilate_u8) { reduce_row(row, MAXIMUM, PC_U8, PC_U8); }
STENCIL_ROW(dilate_f32) { reduce_row(row, MAXIMUM, PC_F32, PC_F32); }
STENCIL_ROW(box_f32) { reduce_row(row, MEAN, PC_F32, PC_F32); }
// The area is odd and at least 3; the planner checks that 16 bits divide by it exactly.
STENCIL_ROW(box_u8) { reduce_row(row, MEAN, PC_I16, PC_U8); }
STENCIL_ROW(box_wide_u8) { reduce_row(row, MEAN, PC_I32, PC_U8); }

PC_KERNELS(STENCIL_KERNEL(erode_u8, 2, 1, 1), STENCIL_KERNEL(erode_f32, 2, 4, 4),
           STENCIL_KERNEL(dilate_u8, 2, 1, 1), STENCIL_KERNEL(dilate_f32, 2, 4, 4),
           STENCIL_KERNEL(box_f32, 2, 4, 4), STENCIL_KERNEL(box_u8, 2, 2, 2),
           STENCIL_KERNEL(box_wide_u8, 2, 4, 4));
