// color_convert: any reader, the arithmetic between two colour models, and any writer.
//
// Build: VBMI and VNNI
#include "image/color/matrix.h"

typedef struct {
  plane_params planes;
  int64_t arrangements[2];
  int64_t swapped[2];
  int64_t weights[9], biases[3]; // for RGB channels in memory order, and Y, U and V in this one
} convert_params;

static const pc_field FIELDS[] = {PLANE_FIELDS,
                                  PC_FIELD(convert_params, arrangements),
                                  PC_FIELD(convert_params, swapped),
                                  PC_FIELD(convert_params, weights),
                                  PC_FIELD(convert_params, biases),
                                  {0}};

// Each of these converts `p`. `other` shares its chroma in the target, or else is `p` again.

PC_INLINE pixels from_gray(arrangement to, const matrix *m, pixels p) {
  if (is_rgb(to))
    return (pixels){{p.c[0], p.c[0], p.c[0], p.c[3]}};
  return (pixels){{scale_luma(m, p.c[0]), u8_splat(128), u8_splat(128)}};
}

PC_INLINE pixels from_rgb(arrangement from, arrangement to, const matrix *m, pixels p,
                          pixels other) {
  const vint second = is_subsampled(to) ? mix_subsampled_chroma(m, p, other) : mix(m, 1, from, p);
  return (pixels){{mix(m, 0, from, p), second, mix(m, 2, from, p)}};
}

PC_INLINE pixels from_yuv(arrangement from, arrangement to, const matrix *m, pixels p,
                          pixels other) {
  if (to == GRAY)
    return (pixels){{scale_luma(m, p.c[0])}};
  if (is_subsampled(from) && !is_subsampled(to))
    return (pixels){{p.c[0], repeat_chroma(p.c[1], EVEN), repeat_chroma(p.c[1], ODD)}};
  if (!is_subsampled(from) && is_subsampled(to))
    p.c[1] = average_chroma(p, other);
  else if (!is_420(from) && is_420(to))
    p.c[1] = u8_average(p.c[1], other.c[1]);
  return p;
}

// Converting and writing in one saves shuffles.
PC_INLINE void write_as_rgb(arrangement from, const matrix *m, pixels p, uint8_t *to, int bytes) {
  vint even[3], odd[3];
  for (int i = 0; i < 3; i++) {
    even[i] = mix_half(m, i, from, p, EVEN);
    odd[i] = mix_half(m, i, from, p, ODD);
  }
  store_woven(to, even, odd, bytes);
}

// Five short streams are too many for the processor's own prefetcher. These go to the level 2
// cache.
PC_INLINE void prefetch_pairs_below(arrangement from, int bytes, const plane_rows *rows,
                                    int64_t x) {
  const uintptr_t in = (uintptr_t)rows->at[SOURCE][0][0], out = (uintptr_t)rows->at[TARGET][0][0];
  const uintptr_t in_step = (uintptr_t)rows->at[SOURCE][1][0] - in,
                  out_step = (uintptr_t)rows->at[TARGET][1][0] - out;
  for (int row = 0; row < 2; row++) {
    __builtin_prefetch((const void *)(in + (4 + row) * in_step + x), 0, 2);
    for (int at = 0; at < bytes * BLOCK; at += 64)
      __builtin_prefetch((const void *)(out + (2 + row) * out_step + bytes * x + at), 0, 2);
  }
  if (from == SEMIPLANAR_420)
    __builtin_prefetch((const void *)((uintptr_t)rows->at[SOURCE][0][1] + 2 * in_step + x), 0, 2);
}

PC_INLINE void reorder_blocks(int from, int to, bool swaps, const plane_rows *rows, int64_t start,
                              int64_t stop) {
  for (int64_t x = start; x < stop; x += BLOCK)
    copy_pixels(rows->at[TARGET][0][0] + to * x, to, rows->at[SOURCE][0][0] + from * x, from, swaps,
                rows->streams);
}

// Red takes nothing from U, nor blue from V. The loops leave those products out.
PC_INLINE matrix load_matrix(const convert_params *params, bool decodes, bool blue_first) {
  matrix m;
  for (int i = 0; i < 3; i++) {
    m.bias[i] = i16_splat(params->biases[i]);
    for (int j = 0; j < 3; j++) {
      m.weight[i][j] = i16_splat(params->weights[3 * i + j]);
      m.is_zero[i][j] = decodes && i != 1 && j == ((i == 0) == blue_first ? 2 : 1);
    }
  }
  return m;
}

// `swaps` says if red and blue change places on the way to an RGB target.
PC_INLINE void convert_as(arrangement from, arrangement to, bool swaps,
                          const convert_params *params, const plane_rows *given, int64_t start,
                          int64_t stop) {
  const plane_rows rows = *given; // which no store can change
  if (is_rgb(from) && is_rgb(to)) {
    reorder_blocks(rgb_bytes(from), rgb_bytes(to), swaps, &rows, start, stop);
    return;
  }
  const vint read_swap = prepare_swap(from, params->swapped[SOURCE]);
  const vint write_swap = prepare_swap(to, params->swapped[TARGET]);
  const bool two_rows = is_420(from) || is_420(to);
  const matrix m = load_matrix(params, is_yuv(from), swaps);
  for (int64_t x = start; x < stop; x += BLOCK) {
    if (is_420(from) && is_rgb(to))
      prefetch_pairs_below(from, rgb_bytes(to), &rows, x);
    const pixels upper = read_pixels(from, read_swap, &rows, 0, x);
    const pixels lower = two_rows ? read_pixels(from, read_swap, &rows, 1, x) : upper;
#pragma GCC unroll 2
    for (int row = 0; row <= two_rows; row++) {
      const pixels p = row ? lower : upper, other = is_420(to) ? lower : p;
      if (is_yuv(from) && is_rgb(to)) {
        write_as_rgb(from, &m, p, rows.at[TARGET][row][0] + rgb_bytes(to) * x, rgb_bytes(to));
        continue;
      }
      const pixels result = from == GRAY   ? from_gray(to, &m, p)
                            : is_rgb(from) ? from_rgb(from, to, &m, p, other)
                                           : from_yuv(from, to, &m, p, other);
      write_pixels(to, write_swap, &rows, row, x, result);
    }
  }
}

PC_INLINE void convert_blocks(arrangement from, arrangement to, const convert_params *params,
                              const plane_rows *rows, int64_t start, int64_t stop) {
  const bool was_swapped = is_rgb(from) && params->swapped[SOURCE];
  if (from != GRAY && is_rgb(to) && params->swapped[TARGET] != was_swapped)
    convert_as(from, to, true, params, rows, start, stop);
  else
    convert_as(from, to, false, params, rows, start, stop);
}

PC_INLINE void convert_from(arrangement from, const convert_params *params, const plane_rows *rows,
                            int64_t start, int64_t stop) {
  const arrangement to = params->arrangements[TARGET];
  if (to == GRAY &&
      (from == GRAY || from == PACKED_422)) // a luma plane counts as gray; see also gray.c
    convert_blocks(from, GRAY, params, rows, start, stop);
  else if (to == PACKED_RGB)
    convert_blocks(from, PACKED_RGB, params, rows, start, stop);
  else if (to == PACKED_RGBA)
    convert_blocks(from, PACKED_RGBA, params, rows, start, stop);
  else if (to == PLANAR_444)
    convert_blocks(from, PLANAR_444, params, rows, start, stop);
  else if (to == PACKED_422)
    convert_blocks(from, PACKED_422, params, rows, start, stop);
  else if (to == PLANAR_420)
    convert_blocks(from, PLANAR_420, params, rows, start, stop);
  else
    convert_blocks(from, SEMIPLANAR_420, params, rows, start, stop);
}

PC_FUNCTION(convert_gray, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(GRAY, params, rows, start, stop);
}
PC_FUNCTION(convert_rgb, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(PACKED_RGB, params, rows, start, stop);
}
PC_FUNCTION(convert_rgba, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(PACKED_RGBA, params, rows, start, stop);
}
PC_FUNCTION(convert_yuv444, const void *params, const plane_rows *rows, int64_t start,
            int64_t stop) {
  convert_from(PLANAR_444, params, rows, start, stop);
}
PC_FUNCTION(convert_yuyv, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(PACKED_422, params, rows, start, stop);
}
PC_FUNCTION(convert_i420, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(PLANAR_420, params, rows, start, stop);
}
PC_FUNCTION(convert_nv12, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_from(SEMIPLANAR_420, params, rows, start, stop);
}
// Planar 4:2:2 is read only by channel_combine, which always writes it as packed 4:2:2.
PC_FUNCTION(convert_i422, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  convert_blocks(PLANAR_422, PACKED_422, params, rows, start, stop);
}

static void convert(const pc_job *job, const pc_window *window) {
  static block_loop *const LOOPS[] = {convert_gray, convert_rgb,  convert_rgba, convert_yuv444,
                                      convert_yuyv, convert_i422, convert_i420, convert_nv12};
  const convert_params *params = job->params;
  walk_planes(job, window, LOOPS[params->arrangements[SOURCE]], params);
}

PC_KERNELS({"color_convert", convert, NULL, FIELDS, sizeof(convert_params)});
