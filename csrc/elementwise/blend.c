// Build: VBMI and VNNI
#include "elementwise/map.h"

MAP_ROW(blend_u8) {
  MAP_VECTORS (at)
    map_store(&at, 0, u8_mix(v_load(at.in[0]), v_load(at.in[1]), map_load(&at, 2, 0)));
}

// Vector k of those that repeat each byte of a vector for each channel.
PC_INLINE vint repeated(const char *bytes, uint8_t channels, int k) {
#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
  static const uint8_t __attribute__((vector_size(64))) PLACE = {
      EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56)};
#undef EIGHT
  const uint8_t start = pc_min(k * VECTOR_BYTES / channels, VECTOR_BYTES - REACH);
  const __auto_type index = (PLACE + (uint8_t)(k * VECTOR_BYTES)) / channels - start;
  return shuffle_from(bytes + start, v_load(&index));
}

// An element is a whole pixel, with one alpha.
PC_INLINE void blend_pixels(const map_row *row, int channels) {
  const int step = channels * VECTOR_BYTES;
  for (map_row at = map_start(row); at.out < at.end;) {
#pragma GCC unroll 4
    for (int k = 0; k < channels; k++)
      map_store(&at, k,
                u8_mix(map_load(&at, 0, k), map_load(&at, 1, k), repeated(at.in[2], channels, k)));
    at.in[0] += step, at.in[1] += step, at.out += step;
    at.in[2] += VECTOR_BYTES & at.moves[2];
  }
}

MAP_ROW(blend_rgb) { blend_pixels(row, 3); }
MAP_ROW(blend_rgba) { blend_pixels(row, 4); }

// Whether an image has dense pixels and is not broadcast. The driver can broadcast only single
// elements, not whole pixels.
static bool has_own_pixels(const pc_view *image, const pc_view *out) {
  for (int axis = 0; axis < image->ndim; axis++)
    if (!image->stride[axis])
      return false;
  return image->ndim == out->ndim && pc_size(image) == pc_size(out) &&
         image->stride[image->ndim - 1] == 1;
}

// Whether the window has whole pixels of 3 or 4 bytes, each of which has one alpha.
static bool has_mask(const pc_job *job, const pc_window *window) {
  const pc_view *out = job->out[0], *alpha = job->in[2];
  const int last = out->ndim - 1;
  if (last < 1 || !alpha->ndim || alpha->shape[alpha->ndim - 1] != 1)
    return false;
  const int64_t channels = out->shape[last];
  return (channels == 3 || channels == 4) && window->stop[last] - window->start[last] == channels &&
         has_own_pixels(job->in[0], out) && has_own_pixels(job->in[1], out);
}

static pc_view as_pixels(const pc_view *view) {
  pc_view pixels = *view;
  pixels.itemsize = pixels.shape[--pixels.ndim];
  return pixels;
}

static void run_blend(const pc_job *job, const pc_window *window) {
  if (!has_mask(job, window))
    return map_as(job, window, &(map_variant){blend_u8, PC_U8, PC_U8});
  const pc_view a = as_pixels(job->in[0]), b = as_pixels(job->in[1]), alpha = as_pixels(job->in[2]),
                out = as_pixels(job->out[0]);
  pc_job of_pixels = *job;
  of_pixels.in[0] = &a, of_pixels.in[1] = &b, of_pixels.in[2] = &alpha, of_pixels.out[0] = &out;
  pc_window box = *window;
  box.ndim--;
  map_as(&of_pixels, &box,
         &(map_variant){out.itemsize == 3 ? blend_rgb : blend_rgba, PC_U8, PC_U8});
}

// b + (a - b) * alpha, for the first or second half of each block.
PC_INLINE vint mix_half(vint a, vint b, vf32 alpha) {
  const vint step = i16_sub(a, b), sign = i16_sign(step);
  const vf32 first = f32_mul(f32_from_i32(i16_zip0(step, sign)), alpha);
  const vf32 second = f32_mul(f32_from_i32(i16_zip1(step, sign)), alpha);
  return i16_pack_i32(i32_round_f32(f32_add(first, f32_from_i32(u16_widen0(b)))),
                      i32_round_f32(f32_add(second, f32_from_i32(u16_widen1(b)))));
}

// The scale is the alpha, from 0 to 1.
MAP_ROW(blend_fraction_u8) {
  const vf32 alpha = f32_splat(row->params->scale);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    map_store(&at, 0,
              u8_pack_i16(mix_half(u8_widen0(a), u8_widen0(b), alpha),
                          mix_half(u8_widen1(a), u8_widen1(b), alpha)));
  }
}

PC_KERNELS({"blend_u8", run_blend, NULL, map_fields, sizeof(map_params)},
           MAP_KERNEL(blend_fraction_u8, PC_U8, PC_U8));
