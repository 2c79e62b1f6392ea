#include "elementwise/magnitude.h"
#include "elementwise/map.h"

// Compares vector k of the step.
typedef vint comparison(const map_row *at, int k);

PC_INLINE vint load(const map_row *at, int input, int k) {
  return v_load(at->in[input] + k * VECTOR_BYTES);
}

PC_INLINE vint above_u16(const map_row *at, int k) {
  const vint top = i16_splat(INT16_MIN);
  return i16_gt(v_xor(load(at, 0, k), top), v_xor(load(at, 1, k), top));
}
PC_INLINE vint above_i16(const map_row *at, int k) {
  return i16_gt(load(at, 0, k), load(at, 1, k));
}
PC_INLINE vint above_i32(const map_row *at, int k) {
  return i32_gt(load(at, 0, k), load(at, 1, k));
}
PC_INLINE vint above_f32(const map_row *at, int k) {
  return f32_gt(f32_from_bits(load(at, 0, k)), f32_from_bits(load(at, 1, k)));
}
PC_INLINE vint above_f64(const map_row *at, int k) {
  return f64_gt(f64_from_bits(load(at, 0, k)), f64_from_bits(load(at, 1, k)));
}
PC_INLINE vint above_f64_pair(const map_row *at, int k) {
  return i32_from_masks(above_f64(at, 2 * k), above_f64(at, 2 * k + 1));
}

PC_INLINE void from_two_masks(const map_row *row, comparison above) {
  MAP_STEPS (at, 2 * VECTOR_BYTES, VECTOR_BYTES)
    map_store(&at, 0, v_order(u8_pack_masks(above(&at, 0), above(&at, 1))));
}

PC_INLINE void from_four_masks(const map_row *row, comparison above, int itemsize) {
  MAP_STEPS (at, itemsize * VECTOR_BYTES, VECTOR_BYTES) {
    const vint first = i16_from_i32(above(&at, 0), above(&at, 1));
    const vint second = i16_from_i32(above(&at, 2), above(&at, 3));
    map_store(&at, 0, v_order(u8_pack_masks(first, second)));
  }
}

MAP_ROW(threshold_u8) { map_integers(row, u8_gt); }
MAP_ROW(threshold_u16) { from_two_masks(row, above_u16); }
MAP_ROW(threshold_i16) { from_two_masks(row, above_i16); }
MAP_ROW(threshold_i32) { from_four_masks(row, above_i32, 4); }
MAP_ROW(threshold_f32) { from_four_masks(row, above_f32, 4); }
MAP_ROW(threshold_f64) { from_four_masks(row, above_f64_pair, 8); }

// gx^2 + gy^2 > offset. The square may be 2^31, so 1 is taken off both sides.
MAP_ROW(threshold_square_i16) {
  const vint level = i32_splat(row->params->offset - 1), one = i32_splat(1);
  MAP_STEPS (at, 2 * VECTOR_BYTES, VECTOR_BYTES) {
    vint masks[2];
    for (int k = 0; k < 2; k++) {
      const vint x = load(&at, 0, k), y = load(&at, 1, k);
      masks[k] = i16_pack_i32(i32_gt(i32_sub(i16_squares(0, x, y), one), level),
                              i32_gt(i32_sub(i16_squares(1, x, y), one), level));
    }
    map_store(&at, 0, v_order(u8_pack_masks(masks[0], masks[1])));
  }
}

// |gx| + |gy| > offset, with the sum saturated.
MAP_ROW(threshold_sum_i16) {
  const vint level = i16_splat(row->params->offset);
  MAP_STEPS (at, 2 * VECTOR_BYTES, VECTOR_BYTES) {
    vint masks[2];
    for (int k = 0; k < 2; k++)
      masks[k] = i16_gt(i16_length_l1(load(&at, 0, k), load(&at, 1, k)), level);
    map_store(&at, 0, v_order(u8_pack_masks(masks[0], masks[1])));
  }
}

PC_KERNELS(MAP_KERNEL(threshold_sum_i16, PC_I16, PC_U8),
           MAP_KERNEL(threshold_square_i16, PC_I16, PC_U8), MAP_KERNEL(threshold_u8, PC_U8, PC_U8),
           MAP_KERNEL(threshold_u16, PC_U16, PC_U8), MAP_KERNEL(threshold_i16, PC_I16, PC_U8),
           MAP_KERNEL(threshold_i32, PC_I32, PC_U8), MAP_KERNEL(threshold_f32, PC_F32, PC_U8),
           MAP_KERNEL(threshold_f64, PC_F64, PC_U8));
