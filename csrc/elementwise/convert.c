// x * scale + offset between any two types. A step of a row is four vectors of 32-bit lanes.
#include <float.h>

#include "elementwise/map.h"

typedef enum {
  UNSCALED, // from an integer, or from float32 to the nearest integer
  NEAREST,  // to the nearest integer through float64, saturating
  GENERAL,  // from float64 under any policies
} method;

typedef struct {
  vf64 low, high;
} f64_pair;

PC_INLINE int size_of(pc_dtype type) {
  return type == PC_U8 ? 1 : type == PC_F64 ? 8 : type == PC_U16 || type == PC_I16 ? 2 : 4;
}

PC_INLINE bool is_float(pc_dtype type) { return type == PC_F32 || type == PC_F64; }

// Adding -0 changes nothing, not even the sign of a zero.
PC_INLINE double offset_of(const map_params *params) {
  return params->offset == 0 ? -0.0 : params->offset;
}

PC_INLINE vint load_i32(pc_dtype from, const char *p) {
  return from == PC_U8    ? i32_load_u8(p)
         : from == PC_U16 ? i32_load_u16(p)
         : from == PC_I16 ? i32_load_i16(p)
         : from == PC_I32 ? v_load(p)
                          : i32_from_f32(f32_load(p));
}

PC_INLINE vf32 load_f32(pc_dtype from, const char *p) {
  return from == PC_F32   ? f32_load(p)
         : from == PC_F64 ? f32_from_f64(f64_load(p), f64_load(p + VECTOR_BYTES))
                          : f32_from_i32(load_i32(from, p));
}

PC_INLINE f64_pair load_f64(pc_dtype from, const char *p) {
  if (from == PC_F64)
    return (f64_pair){f64_load(p), f64_load(p + VECTOR_BYTES)};
  if (from == PC_F32)
    return (f64_pair){f64_from_f32_low(f32_load(p)), f64_from_f32_high(f32_load(p))};
  const vint x = load_i32(from, p);
  return (f64_pair){f64_from_i32_low(x), f64_from_i32_high(x)};
}

PC_INLINE f64_pair load_scaled(pc_dtype from, const char *p, vf64 scale, vf64 offset) {
  const f64_pair x = load_f64(from, p);
  return (f64_pair){f64_add(f64_mul(x.low, scale), offset),
                    f64_add(f64_mul(x.high, scale), offset)};
}

PC_INLINE void store_integers(pc_dtype to, char *p, vint x[4], bool wrap) {
  if (wrap && to != PC_I32)
    for (int k = 0; k < 4; k++)
      x[k] = v_and(x[k], i32_splat(to == PC_U8 ? 0xFF : 0xFFFF));
  if (to == PC_U8)
    v_store(p, u8_from_i32(x[0], x[1], x[2], x[3]));
  else if (to == PC_I32)
    for (int k = 0; k < 4; k++)
      v_store(p + k * VECTOR_BYTES, x[k]);
  else
    for (int k = 0; k < 4; k += 2)
      v_store(p + k / 2 * VECTOR_BYTES,
              to == PC_U16 || wrap ? u16_from_i32(x[k], x[k + 1]) : i16_from_i32(x[k], x[k + 1]));
}

PC_INLINE vf64 where(vint mask, double value) {
  return f64_from_bits(v_and(mask, f64_bits(f64_splat(value))));
}

PC_INLINE vf64 apply_policies(vf64 x, pc_rounding rounding, bool wrap) {
  vf64 whole = rounding == PC_NEAREST_EVEN ? f64_round(x)
               : rounding == PC_TO_ZERO    ? f64_trunc(x)
                                           : f64_floor(x);
  if (rounding == PC_NEAREST_UP)
    whole = f64_add(whole, where(f64_ge(f64_sub(x, whole), f64_splat(0.5)), 1));
  if (!wrap)
    return whole;
  const vf64 turns = f64_floor(f64_mul(whole, f64_splat(0x1p-32)));
  whole = f64_sub(whole, f64_mul(turns, f64_splat(0x1p32)));
  return f64_sub(whole, where(f64_ge(whole, f64_splat(0x1p31)), 0x1p32));
}

enum { ESTIMATE_ERROR = 10 }; // in units of 2^-16, for results near 0 to 255

// Tries float32 with 16 fraction bits, and an offset that adds a half and the largest error. Unless
// a lane is that close to a tie, it gives what float64 would.
PC_INLINE bool estimate_bytes(pc_dtype from, const char *p, vf32 scale, vf32 offset,
                              vint lanes[4]) {
  vint closest;
  for (int k = 0; k < 4; k++) {
    const vint fixed =
        i32_round_f32(f32_fma(load_f32(from, p + k * I32_LANES * size_of(from)), scale, offset));
    closest = k ? u16_min(closest, fixed) : fixed;
    lanes[k] = i32_shr(fixed, 16);
  }
  return !v_any(u16_sub_sat(i32_splat(2 * ESTIMATE_ERROR + 1), closest));
}

PC_INLINE void to_integers(const map_row *row, pc_dtype from, pc_dtype to, method how) {
  const vf64 scale = f64_splat(row->params->scale), offset = f64_splat(row->params->offset);
  const pc_rounding rounding = row->params->rounding;
  const bool wrap = how != NEAREST && from != PC_F32 && row->params->wrap;
  const double size = __builtin_fabs(row->params->scale);
  const bool estimates = how == NEAREST && to == PC_U8 && size > 0x1p-64 && size < 0x1p64 &&
                         __builtin_fabs(row->params->offset) <= 256;
  const vf32 fixed_scale = f32_splat(row->params->scale * 65536);
  const vf32 fixed_offset = f32_splat((row->params->offset + 0.5) * 65536 + ESTIMATE_ERROR);
  MAP_STEPS (at, MAP_BLOCK * size_of(from), MAP_BLOCK * size_of(to)) {
    vint lanes[4];
    if (estimates &&
        __builtin_expect(estimate_bytes(from, at.in[0], fixed_scale, fixed_offset, lanes), 1)) {
      store_integers(to, at.out, lanes, false);
      continue;
    }
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
      const char *p = at.in[0] + k * I32_LANES * size_of(from);
      if (how == UNSCALED) {
        lanes[k] = load_i32(from, p);
        continue;
      }
      f64_pair x = load_scaled(from, p, scale, offset);
      if (how == GENERAL)
        x = (f64_pair){apply_policies(x.low, rounding, wrap),
                       apply_policies(x.high, rounding, wrap)};
      lanes[k] = i32_from_f64(x.low, x.high);
    }
    store_integers(to, at.out, lanes, wrap);
  }
}

PC_INLINE void to_integers_by(const map_row *row, pc_dtype from, method how) {
  switch (row->to) {
  case PC_U8:
    return to_integers(row, from, PC_U8, how);
  case PC_U16:
    return to_integers(row, from, PC_U16, how);
  case PC_I16:
    return to_integers(row, from, PC_I16, how);
  default:
    return to_integers(row, from, PC_I32, how);
  }
}

// Whether float32 arithmetic is accurate enough. With an offset it is not, since that may cancel
// most of x. The source and the scale must also fit float32.
PC_INLINE bool is_float32_enough(const map_params *params, pc_dtype from) {
  const double size = __builtin_fabs(params->scale);
  return is_unscaled(params) ||
         (from != PC_F64 && params->offset == 0 && size >= FLT_MIN && size <= FLT_MAX);
}

PC_INLINE void to_f32(const map_row *row, pc_dtype from) {
  const vf32 scale = f32_splat(row->params->scale);
#pragma GCC unroll 2
  MAP_STEPS (at, F32_LANES * size_of(from), VECTOR_BYTES)
    map_store(&at, 0, f32_bits(f32_mul(load_f32(from, at.in[0]), scale)));
}

PC_INLINE void to_f32_through_f64(const map_row *row, pc_dtype from) {
  const vf64 scale = f64_splat(row->params->scale), offset = f64_splat(offset_of(row->params));
#pragma GCC unroll 2
  MAP_STEPS (at, F32_LANES * size_of(from), VECTOR_BYTES) {
    const f64_pair x = load_scaled(from, at.in[0], scale, offset);
    map_store(&at, 0, f32_bits(f32_from_f64(x.low, x.high)));
  }
}

PC_INLINE void to_f64(const map_row *row, pc_dtype from) {
  const vf64 scale = f64_splat(row->params->scale), offset = f64_splat(offset_of(row->params));
  MAP_STEPS (at, F32_LANES * size_of(from), 2 * VECTOR_BYTES) {
    const f64_pair x = load_scaled(from, at.in[0], scale, offset);
    map_store(&at, 0, f64_bits(x.low));
    map_store(&at, 1, f64_bits(x.high));
  }
}

PC_INLINE void convert_from(const map_row *row, pc_dtype from) {
  if (row->to == PC_F32 && is_float32_enough(row->params, from))
    to_f32(row, from);
  else if (row->to == PC_F32)
    to_f32_through_f64(row, from);
  else if (row->to == PC_F64)
    to_f64(row, from);
  else if (from == PC_F64 && !is_nearest(row->params))
    to_integers_by(row, from, GENERAL);
  else if (from != PC_F64 && is_unscaled(row->params))
    to_integers_by(row, from, UNSCALED);
  else
    to_integers_by(row, from, NEAREST);
}

// uint8 and int16 meet so often that these two skip the 32-bit lanes.
MAP_ROW(narrow_i16) {
  MAP_STEPS (at, 2 * VECTOR_BYTES, VECTOR_BYTES)
    map_store(&at, 0, u8_from_i16(v_load(at.in[0]), v_load(at.in[0] + VECTOR_BYTES)));
}

MAP_ROW(widen_u8) {
#pragma GCC unroll 2
  MAP_STEPS (at, I16_LANES, VECTOR_BYTES)
    map_store(&at, 0, i16_load_u8(at.in[0]));
}

MAP_ROW(convert_u8) { convert_from(row, PC_U8); }
MAP_ROW(convert_u16) { convert_from(row, PC_U16); }
MAP_ROW(convert_i16) { convert_from(row, PC_I16); }
MAP_ROW(convert_i32) { convert_from(row, PC_I32); }
MAP_ROW(convert_f32) { convert_from(row, PC_F32); }
MAP_ROW(convert_f64) { convert_from(row, PC_F64); }

// Any policies work from float64, so the other types pass through it.
MAP_ROW(convert_through_f64) {
  enum { CHUNK = 256 };
  double wide[CHUNK];
  const map_params exact = {.scale = 1};
  const int from = size_of(row->from), to = size_of(row->to);
  MAP_STEPS (at, CHUNK * from, CHUNK * to) {
    const int64_t count = pc_min((at.end - at.out) / to, CHUNK);
    convert_row(&(map_row){{at.in[0]},
                           {at.moves[0]},
                           (char *)wide,
                           (char *)(wide + count),
                           &exact,
                           row->from,
                           PC_F64});
    convert_f64(&(map_row){
        {(char *)wide}, {-1}, at.out, at.out + count * to, row->params, PC_F64, row->to});
  }
}

void convert_row(const map_row *row) {
  static void (*const by_source[])(const map_row *) = {
      [PC_U8] = convert_u8,   [PC_U16] = convert_u16, [PC_I16] = convert_i16,
      [PC_I32] = convert_i32, [PC_F32] = convert_f32, [PC_F64] = convert_f64};
  const bool exact = !is_float(row->from) && is_unscaled(row->params);
  if (exact && row->from == PC_U8 && size_of(row->to) == 2)
    widen_u8(row);
  else if (exact && row->from == PC_I16 && row->to == PC_U8 && !row->params->wrap)
    narrow_i16(row);
  else if (exact || row->from == PC_F64 || is_float(row->to) || is_nearest(row->params))
    by_source[row->from](row);
  else
    convert_through_f64(row);
}
