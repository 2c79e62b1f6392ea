// Weighted sums of two byte images, as bytes. _rewrites/weighted_sums.py finds them.
#include "elementwise/weighted_sum.h"

#include "elementwise/map.h"

typedef struct {
  map_params map;
  // Each is the weights of the two images and an offset, whose sum fits int16.
  int64_t first[3], second[3];
  double factors[2];
  int64_t truncates;
} sum_params;

MAP_ROW(weighted_sum_u8) {
  const byte_weights by = splat_weights(((const sum_params *)row->params)->first);
  MAP_VECTORS (at)
    map_store(&at, 0, saturated_sum(map_load(&at, 0, 0), map_load(&at, 1, 0), &by));
}

// The sums go to the high halves of their lanes, which saves extending their signs.
PC_INLINE vf32 product(vint sums, vf32 factor_over_65536, int half) {
  const vint high = half ? i16_zip1(v_zero(), sums) : i16_zip0(v_zero(), sums);
  return f32_mul(f32_from_i32(high), factor_over_65536);
}

PC_INLINE void add_products(const map_row *row, vint to_integer(vf32)) {
  const sum_params *params = (const sum_params *)row->params;
  const byte_weights first = splat_weights(params->first), second = splat_weights(params->second);
  const vf32 p = f32_splat((float)params->factors[0] * 0x1p-16f);
  const vf32 q = f32_splat((float)params->factors[1] * 0x1p-16f);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    vint halves[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
      const vint x = whole_sum(a, b, &first, half), y = whole_sum(a, b, &second, half);
      halves[half] = i16_pack_i32(to_integer(f32_add(product(x, p, 0), product(y, q, 0))),
                                  to_integer(f32_add(product(x, p, 1), product(y, q, 1))));
    }
    map_store(&at, 0, u8_pack_i16(halves[0], halves[1]));
  }
}

// first * factors[0] + second * factors[1] in float32, which must fit int32.
MAP_ROW(weighted_products_u8) {
  if (((const sum_params *)row->params)->truncates)
    add_products(row, i32_trunc_f32);
  else
    add_products(row, i32_round_f32);
}

static const pc_field fields[] = {
    PC_FIELD(sum_params, first),
    PC_FIELD(sum_params, second),
    PC_FIELD(sum_params, factors),
    PC_FIELD(sum_params, truncates),
    {0},
};

#define SUM_KERNEL(name)                                                                           \
  {#name, map_run, &(const map_variant){name, PC_U8, PC_U8}, fields, sizeof(sum_params)}

PC_KERNELS(SUM_KERNEL(weighted_sum_u8), SUM_KERNEL(weighted_products_u8));
