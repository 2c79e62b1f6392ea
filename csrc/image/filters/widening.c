// A filter's rows are short and its results finite, so 16-bit integers have loops of their own.
#include "image/filters/widening.h"

#include "image/pixel_types.h"

enum { STEP = 2 * I16_LANES }; // elements

PC_INLINE bool is_short_integer(pc_dtype pixels) { return pixels == PC_U16 || pixels == PC_I16; }

PC_INLINE void widen_shorts(char *to, bool to_floats, const char *from, bool is_signed,
                            int64_t count) {
  OVERLAPPING_STEPS (i, count, STEP) {
    fetch((uintptr_t)from, 2 * (i + count), 2 * STEP);
    for (int64_t k = 0; k < STEP; k += I32_LANES) {
      const char *source = from + 2 * (i + k);
      const vint whole = is_signed ? i32_load_i16(source) : i32_load_u16(source);
      v_store(to + 4 * (i + k), to_floats ? f32_bits(f32_from_i32(whole)) : whole);
    }
  }
}

void widen_row(char *to, pc_dtype lanes, const char *from, pc_dtype pixels, int64_t count) {
  if (!is_short_integer(pixels) || lanes == PC_F64 || count < STEP)
    convert_pixels(to, lanes, from, pixels, count);
  else if (pixels == PC_U16 && lanes == PC_F32)
    widen_shorts(to, true, from, false, count);
  else if (pixels == PC_U16)
    widen_shorts(to, false, from, false, count);
  else if (lanes == PC_F32)
    widen_shorts(to, true, from, true, count);
  else
    widen_shorts(to, false, from, true, count);
}

PC_INLINE vf32 rounded_up(const char *floats) {
  return f32_floor(f32_add(f32_load(floats), f32_splat(0.5f)));
}

PC_INLINE void narrow_floats(char *to, bool is_signed, const char *from, int64_t count) {
  OVERLAPPING_STEPS (i, count, STEP) {
    fetch((uintptr_t)to, 2 * (i + count), 2 * STEP);
    for (int64_t k = 0; k < STEP; k += I16_LANES) {
      const vint first = i32_round_f32(rounded_up(from + 4 * (i + k)));
      const vint second = i32_round_f32(rounded_up(from + 4 * (i + k) + VECTOR_BYTES));
      v_store(to + 2 * (i + k),
              is_signed ? i16_from_i32(first, second) : u16_from_i32(first, second));
    }
  }
}

void narrow_row(char *to, pc_dtype pixels, char *from, pc_dtype lanes, int64_t count) {
  if (pixels == PC_U16 && lanes == PC_F32 && count >= STEP)
    return narrow_floats(to, false, from, count);
  if (pixels == PC_I16 && lanes == PC_F32 && count >= STEP)
    return narrow_floats(to, true, from, count);
  if (is_short_integer(pixels) && lanes == PC_F32)
    for (int64_t i = 0; i < count; i += F32_LANES)
      f32_store(from + 4 * i, rounded_up(from + 4 * i));
  if (is_short_integer(pixels) && lanes == PC_F64)
    for (int64_t i = 0; i < count; i += F64_LANES)
      f64_store(from + 8 * i, f64_floor(f64_add(f64_load(from + 8 * i), f64_splat(0.5))));
  convert_pixels(to, pixels, from, lanes, count);
}
