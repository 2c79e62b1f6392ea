// color_convert between RGB and HSV, for uint8.
//
// Build: VBMI and VNNI
#include "image/color/planes.h"

// Hue counts 30 to a sixth of the circle. Quotients have 12 bits below the point.
enum { SIXTH = 30, CIRCLE = 6 * SIXTH, POINT = 12 };

typedef struct {
  plane_params planes;
  int64_t channels, swapped; // of the RGB side
  int64_t decodes;
} hsv_params;

static const pc_field FIELDS[] = {PLANE_FIELDS,
                                  PC_FIELD(hsv_params, channels),
                                  PC_FIELD(hsv_params, swapped),
                                  PC_FIELD(hsv_params, decodes),
                                  {0}};

PC_INLINE vint widen(vint bytes, int half) { return half ? u8_widen1(bytes) : u8_widen0(bytes); }

// `part * range / whole` in 16-bit lanes, for a `whole` up to 255, and 0 for 0 / 0. The reciprocal
// is rounded first, as in OpenCV's tables, which gives the same bytes.
PC_INLINE vint ratio(vint part, vint whole, int range) {
  const vint sign = range == SIXTH ? i16_sign(part) : v_zero(); // only a hue can be negative
  vint doubled[2];
  for (int half = 0; half < 2; half++) {
    const vf32 divisor = f32_from_i32(half ? u16_widen1(whole) : u16_widen0(whole));
    const vint reciprocal = i32_round_f32(f32_div(f32_splat(range << POINT), divisor));
    const vint factor = half ? i16_zip1(part, sign) : i16_zip0(part, sign);
    doubled[half] = i32_shr(i32_mul(factor, reciprocal), POINT - 1);
  }
  return i16_mul_q15(i16_pack_i32(doubled[0], doubled[1]), i16_splat(1 << 14));
}

PC_INLINE void encode(vint *hsv, vint r, vint g, vint b) {
  const vint value = u8_max(u8_max(r, g), b), chroma = u8_sub(value, u8_min(u8_min(r, g), b));
  // The greatest channel says near which sixth the hue is, and the other two how far from it.
  const vint is_red = u8_eq(value, r), is_green = u8_eq(value, g);
  const vint ahead = v_select(is_red, g, v_select(is_green, b, r));
  const vint behind = v_select(is_red, b, v_select(is_green, r, g));
  const vint sixths = v_clear(u8_add(u8_splat(4), u8_add(is_green, is_green)), is_red);
  vint hue[2], saturation[2];
  for (int half = 0; half < 2; half++) {
    const vint spread = widen(chroma, half);
    const vint turn = i16_add(i16_sub(widen(ahead, half), widen(behind, half)),
                              i16_mul(spread, widen(sixths, half)));
    const vint signed_hue = ratio(turn, spread, SIXTH);
    hue[half] = u16_min(signed_hue, i16_add(signed_hue, i16_splat(CIRCLE)));
    saturation[half] = ratio(spread, widen(value, half), 255);
  }
  hsv[0] = u8_pack_i16(hue[0], hue[1]);
  hsv[1] = u8_pack_i16(saturation[0], saturation[1]);
  hsv[2] = value;
}

// Each channel is the value, less up to 30 thirtieths of the chroma.
PC_INLINE void decode(vint *rgb, vint hue, vint saturation, vint value) {
  // Together, these divide by 255 * 30.
  enum { TO_FINE = 32905, THIRTIETH = 2184, TO_LEVELS = 1 << 8 };
  hue = u8_min(hue, u8_sub(hue, u8_splat(CIRCLE)));
  const vint lacks[3] = {u8_sub_sat(u8_splat(2 * SIXTH), u8_absdiff(hue, u8_splat(3 * SIXTH))),
                         u8_sub_sat(u8_absdiff(hue, u8_splat(2 * SIXTH)), u8_splat(SIXTH)),
                         u8_sub_sat(u8_absdiff(hue, u8_splat(4 * SIXTH)), u8_splat(SIXTH))};
  const vint chroma[2] = {u16_mulhi(u8_mul_wide0(saturation, value), i16_splat((int16_t)TO_FINE)),
                          u16_mulhi(u8_mul_wide1(saturation, value), i16_splat((int16_t)TO_FINE))};
  for (int c = 0; c < 3; c++) {
    const vint lack = u8_min(lacks[c], u8_splat(SIXTH));
    vint drop[2];
    for (int half = 0; half < 2; half++)
      drop[half] =
          i16_mul_q15(u16_mulhi(chroma[half], i16_mul(widen(lack, half), i16_splat(THIRTIETH))),
                      i16_splat(TO_LEVELS));
    rgb[c] = u8_sub(value, u8_pack_i16(drop[0], drop[1]));
  }
}

// `count` is that of the RGB side's channels.
PC_INLINE void convert(bool decodes, int count, bool swapped, const plane_rows *rows, int64_t start,
                       int64_t stop) {
  const uint8_t *from = rows->at[SOURCE][0][0];
  uint8_t *to = rows->at[TARGET][0][0];
  const int from_count = decodes ? 3 : count, to_count = decodes ? count : 3;
  const int red = swapped ? 2 : 0;
  const bool streams = rows->streams;
  for (int64_t x = start; x < stop; x += BLOCK) {
    vint in[4], out[4];
    prefetch_block(from + from_count * x, from_count);
    load_channels(in, from + from_count * x, from_count, 1);
    if (decodes)
      decode(out, in[0], in[1], in[2]);
    else
      encode(out, in[red], in[1], in[2 - red]);
    const vint ordered[] = {out[decodes ? red : 0], out[1], out[decodes ? 2 - red : 2],
                            u8_splat(255)};
    store_channels(to + to_count * x, ordered, to_count, 1, streams);
  }
}

PC_INLINE void convert_blocks(bool decodes, const hsv_params *params, const plane_rows *rows,
                              int64_t start, int64_t stop) {
#pragma GCC unroll 2
  for (int count = 3; count <= 4; count++)
    if (count == params->channels && params->swapped)
      convert(decodes, count, true, rows, start, stop);
    else if (count == params->channels)
      convert(decodes, count, false, rows, start, stop);
}

PC_FUNCTION(rgb_to_hsv, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_blocks(false, params, rows, start, stop);
}
PC_FUNCTION(hsv_to_rgb, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_blocks(true, params, rows, start, stop);
}

static void run(const pc_job *job, const pc_window *window) {
  const hsv_params *params = job->params;
  walk_planes(job, window, params->decodes ? hsv_to_rgb : rgb_to_hsv, params);
}

PC_KERNELS({"color_hsv", run, NULL, FIELDS, sizeof(hsv_params)});
