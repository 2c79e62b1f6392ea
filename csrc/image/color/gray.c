// color_convert from RGB to gray:
//
//   (outer[0] * (inner[0] * x[0] + inner[1] * x[1]) +
//    outer[1] * (inner[2] * x[2] + inner[3] * x[1]) + 2^20) >> 21
//
// Weights that factor like this need no channels apart, and a third fewer instructions.
//
// Build: VBMI and VNNI
#include "image/color/planes.h"

typedef struct {
  plane_params planes;
  int64_t inner[4], outer[2];
} gray_params;

static const pc_field FIELDS[] = {
    PLANE_FIELDS, PC_FIELD(gray_params, inner), PC_FIELD(gray_params, outer), {0}};

#ifdef PC_NEON
// The high halves of outer[0] * a + outer[1] * b.
PC_INLINE uint16x8_t weigh_sums(vint a, vint b, vint outer) {
  const uint32x4_t low = vmull_laneq_u16(vget_low_u16(U16(a)), U16(outer), 0);
  const uint32x4_t high = vmull_high_laneq_u16(U16(a), U16(outer), 0);
  return vuzp2q_u16((uint16x8_t)vmlal_laneq_u16(low, vget_low_u16(U16(b)), U16(outer), 1),
                    (uint16x8_t)vmlal_high_laneq_u16(high, U16(b), U16(outer), 1));
}

// NEON's loads separate the channels at no extra cost, and its products widen to 16 bits.
PC_INLINE vint gray_of(const uint8_t *p, int count, const uint8_t *inner, vint outer) {
  vint c[4];
  load_channels(c, p, count, 1);
  const uint16x8_t first = weigh_sums(u8_weigh0(c[0], c[1], inner[0], inner[1]),
                                      u8_weigh0(c[2], c[1], inner[2], inner[3]), outer);
  const uint16x8_t second = weigh_sums(u8_weigh1(c[0], c[1], inner[0], inner[1]),
                                       u8_weigh1(c[2], c[1], inner[2], inner[3]), outer);
  return vqrshrn_high_n_u16(vqrshrn_n_u16(first, 21 - 16), second, 21 - 16);
}
#else
PC_INLINE vint round_sums(vint a, vint b, vint outer) {
  const vint sums = i16_pack_i32(i32_shr(i16_dot(a, outer), 14), i32_shr(i16_dot(b, outer), 14));
  return i16_mul_q15(sums, i16_splat(1 << 8));
}

PC_INLINE vint gray_of(const uint8_t *p, int count, const uint8_t *inner, vint outer) {
  vint pairs[4];
  weigh_pixels(pairs, p, count, inner);
  return order_weighed(
      u8_pack_i16(round_sums(pairs[0], pairs[1], outer), round_sums(pairs[2], pairs[3], outer)));
}
#endif

PC_INLINE void weigh_blocks(int count, const gray_params *params, const plane_rows *rows,
                            int64_t start, int64_t stop) {
  const uint8_t *from = rows->at[SOURCE][0][0];
  uint8_t *to = rows->at[TARGET][0][0];
  const uint8_t inner[] = {params->inner[0], params->inner[1], params->inner[2], params->inner[3]};
  const vint outer = i32_splat(params->outer[0] | params->outer[1] << 16);
  for (int64_t x = start; x < stop; x += BLOCK) {
    prefetch_block(from + count * x, count);
    v_store(to + x, gray_of(from + count * x, count, inner, outer));
  }
}

PC_FUNCTION(rgb_to_gray, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  weigh_blocks(3, params, rows, start, stop);
}
PC_FUNCTION(rgba_to_gray, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  weigh_blocks(4, params, rows, start, stop);
}

static void run(const pc_job *job, const pc_window *window) {
  walk_planes(job, window, job->in[0]->shape[2] == 3 ? rgb_to_gray : rgba_to_gray, job->params);
}

PC_KERNELS({"color_gray", run, NULL, FIELDS, sizeof(gray_params)});
