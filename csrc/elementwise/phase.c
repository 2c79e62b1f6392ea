// The angle of (gx, gy): found in the first octant, then mirrored into place.
#include "elementwise/map.h"

// Integer angles are kept in 16-bit lanes, in 128ths of the result's unit.
enum { FRACTION_BITS = 7 };

typedef struct {
  vint slope; // floor(512 * shorter side / longer side)
  vint steep, left, down;
} octant;

// 0 / 0 becomes 0 / 1. For 16-bit sides, the truncated float quotient is the exact one.
PC_INLINE vint slope_of(vf32 shorter, vf32 longer) {
  return i32_trunc_f32(f32_div(f32_mul(shorter, f32_splat(512)), longer));
}

PC_INLINE octant octant_i16(const char *gx, const char *gy) {
  const vint x = v_load(gx), y = v_load(gy), width = i16_abs(x), height = i16_abs(y);
  const vint shorter = u16_min(width, height);
  const vint longer = u16_max(u16_max(width, height), i16_splat(1));
  const vint first = slope_of(f32_from_i32(u16_widen0(shorter)), f32_from_i32(u16_widen0(longer)));
  const vint second = slope_of(f32_from_i32(u16_widen1(shorter)), f32_from_i32(u16_widen1(longer)));
  return (octant){i16_pack_i32(first, second), i16_eq(height, longer), i16_sign(x), i16_sign(y)};
}

PC_INLINE octant octant_i32(const char *gx, const char *gy) {
  octant halves[2];
  for (int k = 0; k < 2; k++) {
    const vint x = v_load(gx + k * VECTOR_BYTES), y = v_load(gy + k * VECTOR_BYTES);
    // Floats that are not negative compare as their bits do.
    const vint width = f32_bits(f32_abs(f32_from_i32(x))),
               height = f32_bits(f32_abs(f32_from_i32(y)));
    const vint longer = i32_max(i32_max(width, height), f32_bits(f32_splat(1)));
    halves[k] = (octant){slope_of(f32_from_bits(i32_min(width, height)), f32_from_bits(longer)),
                         i32_eq(height, longer), i32_sign(x), i32_sign(y)};
  }
  return (octant){i16_from_i32(halves[0].slope, halves[1].slope),
                  i16_from_i32(halves[0].steep, halves[1].steep),
                  i16_from_i32(halves[0].left, halves[1].left),
                  i16_from_i32(halves[0].down, halves[1].down)};
}

PC_INLINE vint mirror_where(vint mask, vint angle, int about) {
  return i16_add(v_xor(angle, mask), v_and(mask, i16_splat(about + 1)));
}

// atan(t) is t * (0.99536 - 0.28869 t^2 + 0.07934 t^4) to within 0.0007 on [0, 1].
PC_INLINE vint whole_angle(octant o, bool is_signed) {
  const int half_turn = (is_signed ? 128 : 180) << FRACTION_BITS;
  const double unit = half_turn / 3.14159265358979323846;
  const vint t = i16_add_sat(i16_shl(o.slope, 5), i16_add(i16_shl(o.slope, 5), i16_splat(31)));
  const vint square = i16_mul_q15(t, t);
  vint angle = i16_splat((int16_t)(0.07934 * unit));
  angle = i16_add(i16_mul_q15(angle, square), i16_splat((int16_t)(-0.28869 * unit)));
  angle = i16_add(i16_mul_q15(angle, square), i16_splat((int16_t)(0.99536 * unit)));
  angle = mirror_where(o.steep, i16_mul_q15(angle, t), half_turn / 2);
  angle = mirror_where(o.left, angle, half_turn);
  angle = mirror_where(o.down, angle, is_signed ? 0 : half_turn);
  const vint rounded = i16_add(angle, i16_splat(1 << (FRACTION_BITS - 1)));
  return u16_shr(i16_shl(rounded, 8 - FRACTION_BITS), 8);
}

PC_INLINE void phase_integers(const map_row *row, int itemsize, bool is_signed) {
  octant (*const find)(const char *, const char *) = itemsize == 2 ? octant_i16 : octant_i32;
  const int half = I16_LANES * itemsize;
  MAP_STEPS (at, 2 * half, VECTOR_BYTES)
    map_store(&at, 0,
              u8_from_i16(whole_angle(find(at.in[0], at.in[1]), is_signed),
                          whole_angle(find(at.in[0] + half, at.in[1] + half), is_signed)));
}

static const float PI = 3.14159265358979323846f;

// A minimax fit of atan(t) / t in t^2 on [0, 1], highest power first, good to 3e-7.
static const float ARCTANGENT[] = {0.00681179f, -0.03360422f, 0.07962367f, -0.13233342f,
                                   0.19807816f, -0.33317368f, 0.99999611f};

// Turns the angle into `about` minus itself, in the lanes whose sign bit is set in `signs`.
PC_INLINE vf32 f32_mirror_where(vint signs, vf32 angle, float about) {
  const vf32 mirrored = f32_sub(f32_splat(about), angle);
#ifdef X86
  return f32_from_bits(select_by_sign(signs, f32_bits(mirrored), f32_bits(angle)));
#else
  return f32_select(i32_sign(signs), mirrored, angle);
#endif
}

// The shorter side over the longer, with the sign bit set if the longer is y.
PC_INLINE vf32 signed_slope(vf32 x, vf32 y) {
  const vint width = f32_bits(f32_abs(x)), height = f32_bits(f32_abs(y));
  const vint shorter = i32_min(width, height), longer = i32_max(width, height);
  // Two zeros have the slope 0, and two infinities the slope 1. A NaN is the longer side.
  const vf32 a = f32_from_bits(shorter), b = f32_from_bits(longer);
#ifdef PC_AVX512
  const vf32 diagonal = X86(maskz_mov_ps)(X86(test_epi32_mask)(longer, longer), f32_splat(1));
  const vf32 t = X86(mask_div_ps)(diagonal, X86(cmp_ps_mask)(a, b, _CMP_NEQ_UQ), a, b);
#else
  const vint diagonal = v_clear(f32_bits(f32_splat(1)), i32_eq(longer, v_zero()));
  const vf32 t = f32_select(f32_eq(a, b), f32_from_bits(diagonal), f32_div(a, b));
#endif
  return f32_from_bits(v_or(f32_bits(t), v_and(i32_sub(width, height), i32_splat(INT32_MIN))));
}

PC_INLINE vf32 angle_in_quadrant(vf32 t) {
  const vf32 t2 = f32_mul(t, t), t4 = f32_mul(t2, t2);
  // Two short chains, since one long one would leave the vector units waiting.
  vf32 even = f32_splat(ARCTANGENT[0]), odd = f32_splat(ARCTANGENT[1]);
  for (int k = 2; k < 7; k++)
    if (k % 2)
      odd = f32_fma(odd, t4, f32_splat(ARCTANGENT[k]));
    else
      even = f32_fma(even, t4, f32_splat(ARCTANGENT[k]));
  return f32_mirror_where(f32_bits(t), f32_mul(f32_fma(odd, t2, even), f32_abs(t)), PI / 2);
}

PC_INLINE vint turned(vf32 angle, vint x, vint y, float period) {
  angle = f32_mirror_where(y, f32_mirror_where(x, angle, PI), period);
  return v_clear(f32_bits(angle), f32_ge(angle, f32_splat(period)));
}

// In three loops, since the whole chain is longer than the processor can look ahead.
PC_INLINE void phase_floats(const map_row *row, float period) {
  enum { CHUNK_BYTES = 2048 };
  for (map_row at = map_start(row), ahead = at; at.out < at.end;) {
    vf32 held[CHUNK_BYTES / VECTOR_BYTES];
    const int count = pc_min(at.end - at.out, CHUNK_BYTES) / VECTOR_BYTES;
    for (int k = 0; k < count; k++, map_advance(&ahead, VECTOR_BYTES, VECTOR_BYTES))
      held[k] = signed_slope(map_load_f32(&ahead, 0, 0), map_load_f32(&ahead, 1, 0));
#pragma GCC unroll 2
    for (int k = 0; k < count; k++) {
      for (int input = 0; input < 2; input++)
        __builtin_prefetch((const void *)((uintptr_t)ahead.in[input] + k * VECTOR_BYTES));
      if (!at.streams)
        __builtin_prefetch(at.out + k * VECTOR_BYTES);
      held[k] = angle_in_quadrant(held[k]);
    }
    for (int k = 0; k < count; k++, map_advance(&at, VECTOR_BYTES, VECTOR_BYTES))
      map_store(&at, 0, turned(held[k], map_load(&at, 0, 0), map_load(&at, 1, 0), period));
  }
}

MAP_ROW(phase_signed_i16) { phase_integers(row, 2, true); }
MAP_ROW(phase_signed_i32) { phase_integers(row, 4, true); }
MAP_ROW(phase_signed_f32) { phase_floats(row, 2 * PI); }
MAP_ROW(phase_unsigned_i16) { phase_integers(row, 2, false); }
MAP_ROW(phase_unsigned_i32) { phase_integers(row, 4, false); }
MAP_ROW(phase_unsigned_f32) { phase_floats(row, PI); }

PC_KERNELS(MAP_KERNEL(phase_signed_i16, PC_I16, PC_U8),
           MAP_KERNEL(phase_unsigned_i16, PC_I16, PC_U8),
           MAP_KERNEL(phase_signed_i32, PC_I32, PC_U8),
           MAP_KERNEL(phase_unsigned_i32, PC_I32, PC_U8),
           MAP_KERNEL(phase_signed_f32, PC_F32, PC_F32),
           MAP_KERNEL(phase_unsigned_f32, PC_F32, PC_F32));
