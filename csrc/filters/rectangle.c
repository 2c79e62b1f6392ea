// The minimum, maximum or mean of a rectangle. Along a long side, runs of about its square root
// are combined first, and each serves several outputs.
#include "filters/walk.h"

typedef enum { MINIMUM, MAXIMUM, MEAN } reduction;

typedef struct {
  reduction kind;
  pc_dtype lanes, pixels;
  int vectors;     // that one step takes
  pc_dtype totals; // the lanes of the running column sums of bytes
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
  return by.kind == MINIMUM ? i32_min(a, b) : i32_max(a, b);
}

// Floats are compared as integer keys, which takes one instruction and lets NaN win.
PC_INLINE bool has_keys(method by) { return by.pixels == PC_F32 && by.kind != MEAN; }

// Its own inverse.
PC_INLINE vint sortable(vint bits) { return v_xor(bits, u32_shr(i32_sign(bits), 1)); }

// NaNs sort beyond both infinities. Adding their number wraps those that would lose round.
PC_INLINE vint key_offset(method by) {
  return i32_splat(by.kind == MINIMUM ? 0x7FFFFF : -0x7FFFFF);
}
PC_INLINE vint to_key(method by, vint bits) { return i32_add(sortable(bits), key_offset(by)); }
PC_INLINE vint from_key(method by, vint key) { return sortable(i32_sub(key, key_offset(by))); }

PC_INLINE void make_keys(const stencil_row *row, method by, char *keys) {
  const char *source = row->source;
  OVERLAPPING_STEPS (i, 4 * source_count(row), 4 * VECTOR_BYTES)
    for (int64_t at = i; at < i + 4 * VECTOR_BYTES; at += VECTOR_BYTES)
      v_store(keys + at, to_key(by, v_load(source + at)));
}

// The source as the reduction reads it. Runs take the start of the work row, and keys follow.
PC_INLINE char *line_of(const stencil_row *row, method by) {
  return has_keys(by) ? row->work + 4 * source_count(row) : (char *)row->source;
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

PC_INLINE vint divided(pc_dtype lanes, vint sum, divider area) {
  return lanes == PC_F32   ? AS_F32(f32_div, sum, area.factor)
         : lanes == PC_I16 ? u16_shr(u16_mulhi(i16_add(sum, area.half), area.factor), area.shift)
                           : u32_shr(u32_mulhi(i32_add(sum, area.half), area.factor), area.shift);
}

PC_INLINE void finish(method by, char *out, int64_t i, vint values[], const divider *area) {
  for (int v = 0; v < by.vectors && by.kind == MEAN; v++)
    values[v] = divided(by.lanes, values[v], *area);
  for (int v = 0; v < by.vectors && has_keys(by); v++)
    values[v] = from_key(by, values[v]);
  if (by.lanes == by.pixels)
    put(by, out, i, values);
  else if (by.lanes == PC_I16)
    v_store(out + i, u8_from_i16(values[0], values[1]));
  else
    v_store(out + i, u8_from_i32(values[0], values[1], values[2], values[3]));
}

// Integers are exact, so their column sums can simply gain the newest row and lose the oldest.
PC_INLINE void add_to_totals(const stencil_row *row, method across, int64_t i,
                             const divider *area) {
  const method by = {MEAN, across.totals, PC_U8, lane_size(across.totals)};
  const int64_t at = row->at + i;
  vint sums[4], kept[4];
  take(by, sums, true, across.lanes, row->ring[row->height - 1], at);
  if (row->pushed)
    take(by, sums, false, by.lanes, row->totals, at);
  take(by, kept, true, across.lanes, row->ring[0], at);
  for (int v = 0; v < by.vectors; v++)
    kept[v] = row->out ? lanes_sub(by.lanes, sums[v], kept[v]) : sums[v];
  put(by, row->totals, at, kept);
  if (row->out)
    finish(by, row->out, i, sums, area);
}

// The ring's first plane has each row's horizontal result, and its second the run that ends there.
PC_INLINE void reduce_steps(const stencil_row *row, method by, side down, side across,
                            int64_t start, int64_t stop) {
  const int size = lane_size(by.lanes);
  const int64_t channels = row->channels, at = row->at, second = at + row->plane / size;
  const char *source = line_of(row, by), *runs = row->work;
  char *const *restrict ring = row->ring;
  char *out = row->out, *newest = ring[down.length - 1];
  const divider area = make_divider(by.totals, down.length * across.length);
  for (int64_t i = start; i < stop; i += by.vectors * VECTOR_BYTES / size) {
    const int bytes = by.vectors * VECTOR_BYTES / size * lane_size(by.pixels);
    fetch(row->next_source, i * lane_size(by.pixels), bytes);
    fetch(row->next_out, i * lane_size(by.pixels), bytes);
    vint values[4];
    take(by, values, true, across.runs ? by.lanes : by.pixels, across.runs ? runs : source, i);
    for (int64_t k = 1; k < across.runs; k++)
      take(by, values, false, by.lanes, runs, i + k * across.run * channels);
    for (int64_t k = pc_max(across.runs * across.run, 1); k < across.length; k++)
      take(by, values, false, by.pixels, source, i + k * channels);
    put(by, newest, at + i, values);
    if (by.kind == MEAN && by.pixels == PC_U8 && (down.runs || by.totals != by.lanes)) {
      add_to_totals(row, by, i, &area);
      continue;
    }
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
  const char *source = line_of(row, by);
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

PC_INLINE void reduce_row(const stencil_row *row, reduction kind, pc_dtype lanes, pc_dtype pixels,
                          pc_dtype totals) {
  const method by = {kind, lanes, pixels, lane_size(lanes), totals};
  if (has_keys(by))
    make_keys(row, by, line_of(row, by));
  // A block of bytes is one vector: too little to pay for the loops around it.
  const int64_t bulk = lanes == PC_U8 ? row->count & -(4 * VECTOR_BYTES) : 0;
  if (bulk)
    reduce_any(row, (method){kind, lanes, pixels, 4, totals}, 0, bulk);
  if (bulk < row->count)
    reduce_any(row, by, bulk, row->count);
}

ROW_FILTER(erode_u8) { reduce_row(row, MINIMUM, PC_U8, PC_U8, PC_U8); }
ROW_FILTER(erode_f32) { reduce_row(row, MINIMUM, PC_F32, PC_F32, PC_F32); }
ROW_FILTER(dilate_u8) { reduce_row(row, MAXIMUM, PC_U8, PC_U8, PC_U8); }
ROW_FILTER(dilate_f32) { reduce_row(row, MAXIMUM, PC_F32, PC_F32, PC_F32); }
ROW_FILTER(box_f32) { reduce_row(row, MEAN, PC_F32, PC_F32, PC_F32); }
// The area is odd and at least 3; the planner checks that 16 bits divide by it exactly.
ROW_FILTER(box_u8) { reduce_row(row, MEAN, PC_I16, PC_U8, PC_I16); }
// Up to a width of 257, the sum of a row still fits 16 bits.
ROW_FILTER(box_large_u8) { reduce_row(row, MEAN, PC_I16, PC_U8, PC_I32); }
ROW_FILTER(box_wide_u8) { reduce_row(row, MEAN, PC_I32, PC_U8, PC_I32); }

// Each kept vector has taken in one row fewer than the one before it.
PC_INLINE vint reduce_down(method by, vint kept[], int size, vint newest) {
  const vint result = combine(by, kept[0], newest);
  for (int k = 0; k < size - 1; k++)
    kept[k] = k < size - 2 ? combine(by, kept[k + 1], newest) : newest;
  return result;
}

PC_INLINE void reduce_square(const stencil_band *band, reduction kind, pc_dtype pixels, int size) {
  const method by = {kind, pixels, pixels};
  const int vectors = pixels == PC_F32 ? vectors_keeping(size - 1) : 1,
            bytes = vectors * VECTOR_BYTES;
  const column shape = {bytes / lane_size(pixels), bytes, vectors * (size - 1), vectors, 1,
                        .long_steps = has_keys(by)};
  const vint area = f32_bits(f32_splat(size * size));
  WALK(band, shape, at, {
   UNROLLED (v, vectors) {
    vint value;
    UNROLLED (k, size) {
    vint tap = v_load(at.source + k * at.channels * lane_size(pixels) + v * VECTOR_BYTES);
    tap = has_keys(by) ? to_key(by, tap) : tap;
    value = k ? combine(by, value, tap) : tap;
    }
    value = reduce_down(by, at.kept + v * (size - 1), size, value);
    at.results[v] = has_keys(by)   ? from_key(by, value)
                    : kind == MEAN ? AS_F32(f32_div, value, area)
                                   : value;
}
});
}

PC_INLINE void average_bytes(const stencil_band *band, int size) {
  const method by = {MEAN, PC_I16, PC_U8};
  const column shape = {VECTOR_BYTES, VECTOR_BYTES, 2 * (size - 1), 1, 1, .long_steps = size > 3};
  WALK(band, shape, at, {
    const vint first = v_load(at.source);
    vint sums[2] = {u8_widen0(first), u8_widen1(first)};
    for (int k = 1; k < size; k += 2) {
      const vint a = v_load(at.source + k * at.channels);
      const vint b = v_load(at.source + (k + 1) * at.channels);
      sums[0] = i16_add(sums[0], u8_weigh0(a, b, 1, 1));
      sums[1] = i16_add(sums[1], u8_weigh1(a, b, 1, 1));
    }
    UNROLLED (half, 2) {
      const vint sum = reduce_down(by, at.kept + half * (size - 1), size, sums[half]);
      // Only for an area of 9 is a reciprocal in 15 bits exact.
      sums[half] = size == 3 ? i16_mul_q15(sum, i16_splat(3641))
                             : divided(PC_I16, sum, make_divider(PC_I16, size * size));
    }
    at.results[0] = u8_pack_i16(sums[0], sums[1]);
  });
}

#define SQUARES(size)                                                                              \
  BAND_FILTER(erode##size##_u8) { reduce_square(band, MINIMUM, PC_U8, size); }                     \
  BAND_FILTER(erode##size##_f32) { reduce_square(band, MINIMUM, PC_F32, size); }                   \
  BAND_FILTER(dilate##size##_u8) { reduce_square(band, MAXIMUM, PC_U8, size); }                    \
  BAND_FILTER(dilate##size##_f32) { reduce_square(band, MAXIMUM, PC_F32, size); }                  \
  BAND_FILTER(box##size##_u8) { average_bytes(band, size); }                                       \
  BAND_FILTER(box##size##_f32) { reduce_square(band, MEAN, PC_F32, size); }

SQUARES(3)
SQUARES(5)
SQUARES(7)

#define SQUARE(name, size, type, lane) BY_BANDS(name##size##type, (size - 1) * lane, .side = size)
#define RECTANGLE_KERNEL(name, type, lane, planes, work_size)                                      \
  STENCIL_KERNEL(name##type, SQUARE(name, 3, type, lane), SQUARE(name, 5, type, lane),             \
                 SQUARE(name, 7, type, lane), BY_ROWS(name##type, planes, lane, work_size))

PC_KERNELS(RECTANGLE_KERNEL(erode, _u8, 1, 2, 1), RECTANGLE_KERNEL(erode, _f32, 4, 2, 8),
           RECTANGLE_KERNEL(dilate, _u8, 1, 2, 1), RECTANGLE_KERNEL(dilate, _f32, 4, 2, 8),
           RECTANGLE_KERNEL(box, _u8, 2, 1, 2), RECTANGLE_KERNEL(box, _f32, 4, 2, 4),
           STENCIL_KERNEL(box_large_u8, BY_ROWS(box_large_u8, 1, 4, 2)),
           STENCIL_KERNEL(box_wide_u8, BY_ROWS(box_wide_u8, 1, 4, 4)));
