// Scaled integer products: exact ones, divided by 255 or by 2^shift, and any through float64.
#include "elementwise/snap.h"
#include "elementwise/wide.h"

// A rounding policy as numbers. floor(p / d) goes up by one where the remainder reaches d after
// adding `always`, `if_negative` for a negative p, and `if_odd` for an odd quotient.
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

MAP_ROW(multiply_div255_u8) {
  const vint bias = i16_splat(bias_for(row->params->rounding, 255) + 1);
  MAP_VECTORS (at) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    map_store(&at, 0,
              u8_pack_div255(i16_add(u8_mul_wide0(a, b), bias), i16_add(u8_mul_wide1(a, b), bias)));
  }
}

// On x86 a product is quicker than a shift by a variable.
PC_INLINE vint u16_shr_by(vint a, int shift) {
#ifdef X86
  return u16_mulhi(a, i16_splat(1 << (16 - shift)));
#else
  return u16_shr(a, shift);
#endif
}

// The shift is from 1 to 15, so the quotient is a positive int16, as the pack needs. Up to 9, a
// product has room for the bias.
PC_INLINE void u8_by_shift(const map_row *row, bool has_room, bool wrap) {
  const int shift = row->params->shift;
  const vint bias = i16_splat(bias_for(row->params->rounding, 1 << shift));
  const vint if_odd = i16_splat(row->params->rounding == PC_NEAREST_EVEN);
  const vint remainder_bits = i16_splat((1 << shift) - 1);
  const vint kept_bits = i16_splat(wrap ? 255 : -1);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    vint halves[2] = {u8_mul_wide0(a, b), u8_mul_wide1(a, b)};
    for (int k = 0; k < 2; k++) {
      const vint quotient = u16_shr_by(halves[k], shift);
      const vint rest = has_room ? halves[k] : v_and(halves[k], remainder_bits);
      const vint rounded = u16_shr_by(i16_add(i16_add(rest, bias), v_and(quotient, if_odd)), shift);
      halves[k] = v_and(has_room ? rounded : i16_add(quotient, rounded), kept_bits);
    }
    map_store(&at, 0, u8_pack_i16(halves[0], halves[1]));
  }
}

MAP_ROW(multiply_shift_u8) {
  if (row->params->shift <= 9 && !row->params->wrap)
    u8_by_shift(row, true, false);
  else
    u8_by_shift(row, false, row->params->wrap);
}

// uint16 and int16: products have 32 bits.

typedef vint scaling(vint product, const rounder *r);

PC_INLINE vint u32_by_255(vint product, const rounder *r) {
  return u32_div255(i32_add(product, r->always));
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
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    const vint first = scale(is_signed ? i16_mul_wide0(a, b) : u16_mul_wide0(a, b), &r);
    const vint second = scale(is_signed ? i16_mul_wide1(a, b) : u16_mul_wide1(a, b), &r);
    map_store(&at, 0,
              wrap        ? u16_pack_i32(v_and(first, low_bits), v_and(second, low_bits))
              : is_signed ? i16_pack_i32(first, second)
                          : u16_pack_i32(first, second));
  }
}

MAP_ROW(multiply_div255_u16) {
  scale_16(row, false, u32_by_255, make_rounder(row->params->rounding, 255, 0));
}

PC_INLINE vint i16_high_product(vint a, vint b) {
#ifdef X86
  return X86(mulhi_epi16)(a, b);
#elif defined(PC_NEON)
  return (vint)vuzp2q_u16(U16(i16_mul_wide0(a, b)), U16(i16_mul_wide1(a, b)));
#else
  return i16_pack_i32(i32_shr(i16_mul_wide0(a, b), 16), i32_shr(i16_mul_wide1(a, b), 16));
#endif
}

// With a high half h and low bytes m and l, the product is 255 (257 h + m) + h + m + l.
PC_INLINE void i16_by_255(const map_row *row, bool wrap, bool to_zero) {
  enum { LIFT = 65, FAR = 200 }; // 255 LIFT makes h positive; an h of FAR saturates
  const vint bias = i16_splat(bias_for(row->params->rounding, 255) + 1 + 255 * LIFT);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0), low = i16_mul(a, b);
    vint high = i16_high_product(a, b);
    if (!wrap)
      high = i16_max(i16_min(high, i16_splat(FAR)), i16_splat(-FAR));
    vint rest = i16_add(i16_add(u8_sum_pairs(low), bias), high);
    if (to_zero)
      rest = i16_add(rest, v_and(i16_sign(high), i16_splat(254)));
    const vint small = i16_add(u16_shr(low, 8), u16_mulhi(rest, i16_splat(257)));
    const vint half = i16_shl(high, 7);
    const vint first = i16_add(half, small), second = i16_sub(i16_add(half, high), i16_splat(LIFT));
    map_store(&at, 0, wrap ? i16_add(first, second) : i16_add_sat(first, second));
  }
}

MAP_ROW(multiply_div255_i16) {
  const bool to_zero = row->params->rounding == PC_TO_ZERO;
  if (row->params->wrap || to_zero)
    i16_by_255(row, row->params->wrap, to_zero);
  else
    i16_by_255(row, false, false);
}

// The shift is from 1 to 31.
MAP_ROW(multiply_shift_u16) {
  scale_16(row, false, u32_by_shift, shift_rounder(row->params->rounding, row->params->shift));
}
MAP_ROW(multiply_shift_i16) {
  scale_16(row, true, i32_by_shift, shift_rounder(row->params->rounding, row->params->shift));
}

// int32: products have 64 bits.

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
    const vint a = v_spread(v_load(at.in[0])), b = v_spread(v_load(at.in[1]));
    map_store(&at, 0, first(a, b));
    map_store(&at, 1, second(a, b));
  }
}

MAP_ROW(multiply_scaled_u8) { whole_products(row, u8_mul_wide0, u8_mul_wide1); }
MAP_ROW(multiply_scaled_i16) { whole_products(row, i16_mul_wide0, i16_mul_wide1); }

MAP_ROW(multiply_snapped_u8) {
  const snapper by = make_snapper(row->params);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    map_store(&at, 0,
              u8_pack_i16(snap_u16(&by, u8_mul_wide0(a, b)), snap_u16(&by, u8_mul_wide1(a, b))));
  }
}

static void run_scaled_u8(const pc_job *job, const pc_window *window) {
  static const map_variant snapped = {multiply_snapped_u8, PC_U8, PC_U8},
                           general = {multiply_scaled_u8, PC_U8, PC_U16, .unscaled = true};
  const bool snaps =
      job->out[0]->dtype == PC_U8 && pays_for_short_cut(window) && can_snap(job->params);
  map_as(job, window, snaps ? &snapped : &general);
}

PC_KERNELS({"multiply_scaled_u8", run_scaled_u8, NULL, map_fields, sizeof(map_params)},
           MAP_KERNEL(multiply_scaled_i16, PC_I16, PC_I32, .unscaled = true),
           MAP_KERNEL(multiply_div255_u8, PC_U8, PC_U8),
           MAP_KERNEL(multiply_div255_u16, PC_U16, PC_U16),
           MAP_KERNEL(multiply_div255_i16, PC_I16, PC_I16),
           MAP_KERNEL(multiply_div255_i32, PC_I32, PC_I32),
           MAP_KERNEL(multiply_shift_u8, PC_U8, PC_U8),
           MAP_KERNEL(multiply_shift_u16, PC_U16, PC_U16),
           MAP_KERNEL(multiply_shift_i16, PC_I16, PC_I16),
           MAP_KERNEL(multiply_shift_i32, PC_I32, PC_I32));
