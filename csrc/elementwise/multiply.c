// Exact integer products, unscaled or divided by 255 or by 2^shift, and float products.
#include "elementwise/map.h"

// Rounding as data: floor(p / d) goes up by one where the remainder, plus these, reaches d.
typedef struct {
  vint always, if_negative, if_odd;
  vint remainder_bits;
  int shift;
} rounder;

PC_INLINE int32_t bias_for(pc_rounding rounding, int64_t divisor) {
  return rounding == PC_NEAREST_UP     ? divisor / 2
         : rounding == PC_NEAREST_EVEN ? (divisor - 1) / 2
                                       : 0;
}

PC_INLINE rounder make_rounder(pc_rounding rounding, int64_t divisor, int shift) {
  return (rounder){
      .always = i32_splat(bias_for(rounding, divisor)),
      .if_negative = i32_splat(rounding == PC_TO_ZERO ? divisor - 1 : 0),
      .if_odd = i32_splat(rounding == PC_NEAREST_EVEN),
      .remainder_bits = i32_splat(divisor - 1),
      .shift = shift,
  };
}

PC_INLINE rounder shift_rounder(pc_rounding rounding, int shift) {
  return make_rounder(rounding, (int64_t)1 << shift, shift);
}

PC_INLINE vint bias_of(vint sign, const rounder *r) {
  return i32_add(r->always, v_and(sign, r->if_negative));
}

// 0 or 1, from the low bits of the product, its floored quotient and its sign.
PC_INLINE vint shift_carry(vint product, vint quotient, vint sign, const rounder *r) {
  const vint remainder = i32_add(v_and(product, r->remainder_bits), v_and(quotient, r->if_odd));
  return u32_shr(i32_add(remainder, bias_of(sign, r)), r->shift);
}

// uint8: products have 16 bits.

PC_INLINE vint u8_limit(vint a, bool wrap) {
  return wrap ? v_and(a, i16_splat(255)) : u16_min(a, i16_splat(255));
}

PC_INLINE void u8_unscaled(const map_row *row, bool wrap) {
  MAP_VECTORS (at) {
    const vint a = v_load(at.in[0]), b = v_load(at.in[1]);
    map_store(&at, 0,
              u8_pack_i16(u8_limit(u8_mul_wide0(a, b), wrap), u8_limit(u8_mul_wide1(a, b), wrap)));
  }
}

MAP_ROW(multiply_u8) {
  if (row->params->wrap)
    u8_unscaled(row, true);
  else
    u8_unscaled(row, false);
}

MAP_ROW(multiply_div255_u8) {
  const vint bias = i16_splat(bias_for(row->params->rounding, 255) + 1);
  MAP_VECTORS (at) {
    const vint a = v_load(at.in[0]), b = v_load(at.in[1]);
    map_store(&at, 0,
              u8_pack_div255(i16_add(u8_mul_wide0(a, b), bias), i16_add(u8_mul_wide1(a, b), bias)));
  }
}

// The shift is from 1 to 15, so the quotient is a positive int16, as the pack needs.
MAP_ROW(multiply_shift_u8) {
  const int shift = row->params->shift;
  const vint bias = i16_splat(bias_for(row->params->rounding, 1 << shift));
  const vint if_odd = i16_splat(row->params->rounding == PC_NEAREST_EVEN);
  const vint remainder_bits = i16_splat((1 << shift) - 1);
  const vint kept_bits = i16_splat(row->params->wrap ? 255 : -1);
  MAP_VECTORS (at) {
    const vint a = v_load(at.in[0]), b = v_load(at.in[1]);
    vint halves[2] = {u8_mul_wide0(a, b), u8_mul_wide1(a, b)};
    for (int k = 0; k < 2; k++) {
      const vint quotient = u16_shr(halves[k], shift);
      const vint remainder = i16_add(v_and(halves[k], remainder_bits), v_and(quotient, if_odd));
      halves[k] = v_and(i16_add(quotient, u16_shr(i16_add(remainder, bias), shift)), kept_bits);
    }
    map_store(&at, 0, u8_pack_i16(halves[0], halves[1]));
  }
}

// uint16 and int16: products have 32 bits.

typedef vint scaling(vint product, const rounder *r);

PC_INLINE vint u32_by_255(vint product, const rounder *r) {
  return u32_div255(i32_add(product, r->always));
}

PC_INLINE vint i32_by_255(vint product, const rounder *r) {
  const int32_t lift = 1 << 23; // 255 times this makes any product positive
  const vint lifted = i32_add(product, i32_splat(255 * lift));
  return i32_sub(u32_div255(i32_add(lifted, bias_of(i32_sign(product), r))), i32_splat(lift));
}

PC_INLINE vint u32_by_shift(vint product, const rounder *r) {
  const vint quotient = u32_shr(product, r->shift);
  return i32_add(quotient, shift_carry(product, quotient, v_zero(), r));
}

PC_INLINE vint i32_by_shift(vint product, const rounder *r) {
  const vint quotient = i32_shr(product, r->shift);
  return i32_add(quotient, shift_carry(product, quotient, i32_sign(product), r));
}

PC_INLINE void scale_16(const map_row *row, bool is_signed, scaling scale, rounder r) {
  const bool wrap = row->params->wrap;
  const vint low_bits = i32_splat(0xFFFF);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = v_load(at.in[0]), b = v_load(at.in[1]);
    const vint first = scale(is_signed ? i16_mul_wide0(a, b) : u16_mul_wide0(a, b), &r);
    const vint second = scale(is_signed ? i16_mul_wide1(a, b) : u16_mul_wide1(a, b), &r);
    map_store(&at, 0,
              wrap        ? u16_pack_i32(v_and(first, low_bits), v_and(second, low_bits))
              : is_signed ? i16_pack_i32(first, second)
                          : u16_pack_i32(first, second));
  }
}

PC_INLINE vint u16_mul_sat(vint a, vint b) {
  return v_or(i16_mul(a, b), v_not(i16_eq(u16_mulhi(a, b), v_zero())));
}
PC_INLINE vint i16_mul_sat(vint a, vint b) {
  return i16_pack_i32(i16_mul_wide0(a, b), i16_mul_wide1(a, b));
}

MAP_ROW(multiply_u16) { map_overflowing(row, i16_mul, u16_mul_sat); }
MAP_ROW(multiply_i16) { map_overflowing(row, i16_mul, i16_mul_sat); }
MAP_ROW(multiply_div255_u16) {
  scale_16(row, false, u32_by_255, make_rounder(row->params->rounding, 255, 0));
}
MAP_ROW(multiply_div255_i16) {
  scale_16(row, true, i32_by_255, make_rounder(row->params->rounding, 255, 0));
}
// The shift is from 1 to 31.
MAP_ROW(multiply_shift_u16) {
  scale_16(row, false, u32_by_shift, shift_rounder(row->params->rounding, row->params->shift));
}
MAP_ROW(multiply_shift_i16) {
  scale_16(row, true, i32_by_shift, shift_rounder(row->params->rounding, row->params->shift));
}

// int32: products have 64 bits, kept as two halves.

typedef struct {
  vint high, low;
} wide;

PC_INLINE wide wide_product(vint a, vint b) { return (wide){i32_mulhi(a, b), i32_mul(a, b)}; }

PC_INLINE wide wide_shift(wide p, int shift) {
  return (wide){i32_shr(p.high, shift), v_or(u32_shr(p.low, shift), i32_shl(p.high, 32 - shift))};
}

PC_INLINE vint narrow(wide p, vint carry, bool wrap) {
  if (wrap)
    return i32_add(p.low, carry);
  const vint limit = v_xor(i32_sign(p.high), i32_splat(INT32_MAX));
  return v_select(i32_eq(p.high, i32_sign(p.low)), i32_add_sat(p.low, carry), limit);
}

PC_INLINE vint i32_mul_sat(vint a, vint b) { return narrow(wide_product(a, b), v_zero(), false); }

MAP_ROW(multiply_i32) { map_overflowing(row, i32_mul, i32_mul_sat); }

// The shift is from 1 to 62. What exceeds 31 goes first, and leaves one bit to tell whether any
// were lost, which is all that rounding needs to know.
MAP_ROW(multiply_shift_i32) {
  const int excess = pc_max(row->params->shift - 31, 0);
  const rounder r = shift_rounder(row->params->rounding, row->params->shift - excess);
  const bool wrap = row->params->wrap;
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    wide product = wide_product(v_load(at.in[0]), v_load(at.in[1]));
    if (excess) {
      const vint lost = u32_min(i32_shl(product.low, 32 - excess), i32_splat(1));
      product = wide_shift(product, excess);
      product.low = v_or(product.low, lost);
    }
    const wide quotient = wide_shift(product, r.shift);
    const vint carry = shift_carry(product.low, quotient.low, i32_sign(product.high), &r);
    map_store(&at, 0, narrow(quotient, carry, wrap));
  }
}

// 2^16 leaves 1 when divided by 255, so the product's 16-bit digits add up to its remainder.
PC_INLINE vint wide_mod255(wide p) {
  const vint digit = i32_splat(0xFFFF);
  const vint low = i32_add(v_and(p.low, digit), u32_shr(p.low, 16));
  const vint high = i32_add(v_and(p.high, digit), i32_shr(p.high, 16));
  const vint sum = i32_add(i32_add(low, high), i32_splat(255 << 8));
  return v_and(i32_add(sum, u32_div255(sum)), i32_splat(255));
}

MAP_ROW(multiply_div255_i32) {
  const vint inverse = i32_splat((int32_t)0xFEFEFEFF); // times 255 is 1, modulo 2^32
  const rounder r = make_rounder(row->params->rounding, 255, 0);
  const bool wrap = row->params->wrap;
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const wide product = wide_product(v_load(at.in[0]), v_load(at.in[1]));
    const vint remainder = wide_mod255(product);
    // Dividing the high half by 128 is close enough to show the sign and any overflow.
    const wide quotient = {i32_shr(product.high, 7),
                           i32_mul(i32_sub(product.low, remainder), inverse)};
    const vint biased = i32_add(remainder, bias_of(i32_sign(product.high), &r));
    map_store(&at, 0, narrow(quotient, u32_shr(i32_gt(biased, i32_splat(254)), 31), wrap));
  }
}

// Whole products, for the driver to scale in float64.

PC_INLINE void whole_products(const map_row *row, vint first(vint, vint), vint second(vint, vint)) {
  MAP_STEPS (at, VECTOR_BYTES, 2 * VECTOR_BYTES) {
    const vint a = v_order(v_load(at.in[0])), b = v_order(v_load(at.in[1]));
    map_store(&at, 0, first(a, b));
    map_store(&at, 1, second(a, b));
  }
}

MAP_ROW(multiply_scaled_u8) { whole_products(row, u8_mul_wide0, u8_mul_wide1); }
MAP_ROW(multiply_scaled_i16) { whole_products(row, i16_mul_wide0, i16_mul_wide1); }

MAP_ROW(multiply_f32) {
  if (row->params->scale == 1)
    return map_f32(row, f32_mul);
  const vf32 scale = f32_splat(row->params->scale);
  MAP_VECTORS (at)
    map_store(&at, 0, f32_bits(f32_mul(f32_mul(f32_load(at.in[0]), f32_load(at.in[1])), scale)));
}

MAP_ROW(multiply_f64) {
  const vf64 scale = f64_splat(row->params->scale);
  MAP_VECTORS (at)
    map_store(&at, 0, f64_bits(f64_mul(f64_mul(f64_load(at.in[0]), f64_load(at.in[1])), scale)));
}

PC_KERNELS(MAP_KERNELS_FOR_EACH_TYPE(multiply),
           MAP_KERNEL(multiply_scaled_u8, PC_U8, PC_U16, .unscaled = true),
           MAP_KERNEL(multiply_scaled_i16, PC_I16, PC_I32, .unscaled = true),
           MAP_KERNEL(multiply_div255_u8, PC_U8, PC_U8),
           MAP_KERNEL(multiply_div255_u16, PC_U16, PC_U16),
           MAP_KERNEL(multiply_div255_i16, PC_I16, PC_I16),
           MAP_KERNEL(multiply_div255_i32, PC_I32, PC_I32),
           MAP_KERNEL(multiply_shift_u8, PC_U8, PC_U8),
           MAP_KERNEL(multiply_shift_u16, PC_U16, PC_U16),
           MAP_KERNEL(multiply_shift_i16, PC_I16, PC_I16),
           MAP_KERNEL(multiply_shift_i32, PC_I32, PC_I32));
