// Pooling: each output pixel folds a box of input pixels, a few vectors of channels at a time.
#include <math.h>

#include "nn/geometry.h"
#include "nn/partial.h"

// The first three are in the order of PoolKind in pooling.py.
typedef enum { MAX, AVERAGE, RMS, MAX_U8, AVERAGE_U8 } fold;

enum {
  VECTORS = 4,
  SHORT_SUM = 1024, // the most pixels that are summed in float32
};

typedef struct {
  const char *corner;
  int64_t rows, columns, row_stride, pixel_stride;
  int64_t divisor;
} box;

#define FOR_EACH_PIXEL(pixel, b, offset)                                                           \
  for (int64_t row = 0; row < (b)->rows; row++)                                                    \
    for (const char *pixel = (b)->corner + row * (b)->row_stride + (offset),                       \
                    *end = pixel + (b)->columns * (b)->pixel_stride;                               \
         pixel != end; pixel += (b)->pixel_stride)

PC_INLINE vf32 step(fold kind, vf32 so_far, vf32 x) {
  return kind == MAX       ? f32_max(so_far, x)
         : kind == AVERAGE ? f32_add(so_far, x)
         : kind == RMS     ? f32_fma(x, x, so_far)
                           : f32_from_bits(u8_max(f32_bits(so_far), f32_bits(x)));
}

// The lanes of a float32 mean whose sum may have overflowed, or whose squares underflowed.
PC_INLINE vint is_doubtful(fold kind, vf32 mean, vint has_terms) {
  const vint is_large = v_not(f32_gt(f32_splat(INFINITY), f32_abs(mean)));
  return kind == RMS ? v_or(is_large, v_and(has_terms, f32_gt(f32_splat(0x1p-50f), mean)))
                     : is_large;
}

// Returns the lanes that are doubtful in any of the vectors.
PC_INLINE vint fold_vectors(fold kind, const box *b, char *to, int64_t at, int vectors,
                            int64_t bytes) {
  vf32 folded[VECTORS];
  vint bits[VECTORS], doubtful = v_zero();
  for (int v = 0; v < vectors; v++)
    folded[v] = f32_splat(kind == MAX ? -INFINITY : 0), bits[v] = v_zero();
  FOR_EACH_PIXEL(pixel, b, at) {
    for (int v = 0; v < vectors; v++) {
      const vint x = load_some(pixel + v * VECTOR_BYTES, bytes);
      folded[v] = step(kind, folded[v], f32_from_bits(x)), bits[v] = v_or(bits[v], x);
    }
  }
  for (int v = 0; v < vectors; v++) {
    if (kind == AVERAGE || kind == RMS) {
      folded[v] = f32_div(folded[v], f32_splat(b->divisor));
      folded[v] = kind == RMS ? f32_sqrt(folded[v]) : folded[v];
      const vint has_terms = i32_gt(v_and(bits[v], i32_splat(INT32_MAX)), v_zero());
      doubtful = v_or(doubtful, is_doubtful(kind, folded[v], has_terms));
    }
    store_some(to + at + v * VECTOR_BYTES, f32_bits(folded[v]), bytes);
  }
  return doubtful;
}

// x86's own maximum is one instruction, but drops NaN. This gives up if it meets one.
PC_INLINE bool quick_maximum(const box *b, char *to, int64_t at) {
#if defined(X86)
  vf32 most[VECTORS];
  vint unordered = v_zero();
  for (int v = 0; v < VECTORS; v++)
    most[v] = f32_splat(-INFINITY);
  FOR_EACH_PIXEL(pixel, b, at) {
    for (int v = 0; v < VECTORS; v += 2) {
      const vf32 x = f32_load(pixel + v * VECTOR_BYTES),
                 y = f32_load(pixel + (v + 1) * VECTOR_BYTES);
      most[v] = X86(max_ps)(most[v], x);
      most[v + 1] = X86(max_ps)(most[v + 1], y);
      unordered = v_or(unordered, (vint)f32_unordered(x, y));
    }
  }
  for (int v = 0; v < VECTORS; v++)
    f32_store(to + at + v * VECTOR_BYTES, most[v]);
  return !v_any(unordered);
#else
  (void)b, (void)to, (void)at;
  return false;
#endif
}

// Long sums, and those of uint8, which must be exact, are made in float64. If it `mends`, it
// replaces only doubtful means.
static void wide_mean(fold kind, const box *b, char *to, int64_t channels, bool mends) {
  const int size = kind == AVERAGE_U8 ? 1 : 4;
  for (int64_t c = 0; c < channels; c += F32_LANES) {
    const int64_t count = pc_min(channels - c, F32_LANES);
    const vint old = mends ? load_some(to + 4 * c, 4 * count) : v_zero();
    const vint is_wanted =
        mends ? is_doubtful(kind, f32_from_bits(old), i32_splat(-1)) : i32_splat(-1);
    if (!v_any(is_wanted))
      continue;
    vf64 sums[2] = {f64_splat(0), f64_splat(0)};
    FOR_EACH_PIXEL(pixel, b, c * size) {
      char bytes[F32_LANES] = {0};
      if (size == 1 && count < F32_LANES)
        copy_short(bytes, pixel, count);
      const vf32 x = size == 1 ? f32_from_i32(i32_load_u8(count < F32_LANES ? bytes : pixel))
                               : f32_from_bits(load_some(pixel, 4 * count));
      const vf64 halves[2] = {f64_from_f32_low(x), f64_from_f32_high(x)};
      for (int h = 0; h < 2; h++)
        sums[h] = f64_add(sums[h], kind == RMS ? f64_mul(halves[h], halves[h]) : halves[h]);
    }
    for (int h = 0; h < 2; h++) {
      sums[h] = f64_div(sums[h], f64_splat(b->divisor));
      sums[h] = kind == RMS ? f64_sqrt(sums[h]) : sums[h];
    }
    if (size == 1) {
      const vint mean = i32_from_f64(sums[0], sums[1]);
      store_some(to + c, u8_from_i32(mean, mean, mean, mean), count);
    } else {
      store_some(to + 4 * c, v_select(is_wanted, f32_bits(f32_from_f64(sums[0], sums[1])), old),
                 4 * count);
    }
  }
}

PC_INLINE void fold_box(fold kind, const box *b, char *to, int64_t channels) {
  const bool sums_floats = kind == AVERAGE || kind == RMS;
  if (kind == AVERAGE_U8 || (sums_floats && b->rows * b->columns > SHORT_SUM)) {
    wide_mean(kind, b, to, channels, false);
    return;
  }
  const int64_t bytes = b->pixel_stride;
  int64_t at = 0;
  vint doubtful = v_zero();
  for (; at + VECTORS * VECTOR_BYTES <= bytes; at += VECTORS * VECTOR_BYTES)
    if (kind != MAX || !quick_maximum(b, to, at))
      doubtful = v_or(doubtful, fold_vectors(kind, b, to, at, VECTORS, VECTOR_BYTES));
  if (bytes < VECTOR_BYTES)
    doubtful = fold_vectors(kind, b, to, 0, 1, bytes);
  else
    for (; at < bytes; at += VECTOR_BYTES)
      doubtful = v_or(doubtful,
                      fold_vectors(kind, b, to, pc_min(at, bytes - VECTOR_BYTES), 1, VECTOR_BYTES));
  if (sums_floats && __builtin_expect(v_any(doubtful), 0))
    wide_mean(kind, b, to, channels, true);
}

typedef struct {
  GEOMETRY_MEMBERS;
  int64_t kind, exclude_padding;
} pool_params;

// What a window covers along one axis: `counted` is its part of the divisor.
typedef struct {
  int64_t first, length, counted;
} extent;

PC_INLINE extent window_extent(const pool_params *p, int axis, int64_t index, int64_t length) {
  const int64_t start = index * p->stride[axis] - p->padding[axis], stop = start + p->size[axis];
  const int64_t first = pc_max(start, 0), inside = pc_min(stop, length) - first;
  return (extent){first, inside,
                  p->exclude_padding ? inside
                                     : pc_min(stop, length + p->padding[2 + axis]) - start};
}

PC_INLINE box box_of(const pc_view *in, int64_t image, extent down, extent across) {
  return (box){pixel_at(in, image, down.first, across.first),
               down.length,
               across.length,
               in->stride[1],
               in->shape[3] * in->itemsize,
               down.counted * across.counted};
}

PC_INLINE void pool_rows(const pc_job *job, const pc_window *window, fold kind) {
  const pool_params *p = job->params;
  const pc_view *in = job->in[0], *out = job->out[0];
  for (int64_t image = window->start[0]; image < window->stop[0]; image++)
    for (int64_t y = window->start[1]; y < window->stop[1]; y++) {
      const extent down = window_extent(p, 0, y, in->shape[1]);
      for (int64_t x = 0; x < out->shape[2]; x++) {
        const box b = box_of(in, image, down, window_extent(p, 1, x, in->shape[2]));
        fold_box(kind, &b, pixel_at(out, image, y, x), in->shape[3]);
      }
    }
}

PC_FUNCTION(pool, const pc_job *job, const pc_window *window) {
  const fold kind = ((const pool_params *)job->params)->kind;
  if (job->in[0]->dtype == PC_U8 && kind == MAX)
    pool_rows(job, window, MAX_U8);
  else if (job->in[0]->dtype == PC_U8)
    pool_rows(job, window, AVERAGE_U8);
  else if (kind == MAX)
    pool_rows(job, window, MAX);
  else if (kind == AVERAGE)
    pool_rows(job, window, AVERAGE);
  else
    pool_rows(job, window, RMS);
}

typedef struct {
  double spatial_scale;
} roi_params;

// Bin `index` of `bins` between two scaled corners, in torchvision's float32 arithmetic.
static extent bin_extent(float low, float high, int64_t index, int64_t bins, int64_t length) {
  const float far = 1 << 29;
  if (isnan(low) || isnan(high))
    return (extent){0};
  const int64_t start = roundf(fminf(fmaxf(low, -far), far));
  const int64_t last = roundf(fminf(fmaxf(high, -far), far));
  const float bin = (float)pc_max(last - start + 1, 1) / bins;
  const int64_t first = pc_clamp(start + (int64_t)floorf(index * bin), 0, length);
  const int64_t stop = pc_clamp(start + (int64_t)ceilf((index + 1) * bin), 0, length);
  return (extent){first, stop - first, 1};
}

PC_FUNCTION(roi_pool, const pc_job *job, const pc_window *window) {
  const float scale = ((const roi_params *)job->params)->spatial_scale;
  const pc_view *in = job->in[0], *out = job->out[0];
  for (int64_t index = window->start[0]; index < window->stop[0]; index++) {
    const float *roi = pc_row(job->in[1], index);
    const bool has_image = roi[0] >= 0 && (double)roi[0] < in->shape[0];
    for (int64_t y = window->start[1]; y < window->stop[1]; y++) {
      const extent down =
          bin_extent(roi[2] * scale, roi[4] * scale, y, out->shape[1], in->shape[1]);
      for (int64_t x = 0; x < out->shape[2]; x++) {
        const extent across =
            bin_extent(roi[1] * scale, roi[3] * scale, x, out->shape[2], in->shape[2]);
        char *to = pixel_at(out, index, y, x);
        if (has_image && down.length > 0 && across.length > 0) {
          const box b = box_of(in, roi[0], down, across);
          fold_box(MAX, &b, to, in->shape[3]);
        } else {
          memset(to, 0, 4 * in->shape[3]);
        }
      }
    }
  }
}

static const pc_field pool_fields[] = {GEOMETRY_FIELDS(pool_params),
                                       PC_FIELD(pool_params, kind),
                                       PC_FIELD(pool_params, exclude_padding),
                                       {0}};
static const pc_field roi_fields[] = {PC_FIELD(roi_params, spatial_scale), {0}};

PC_KERNELS({"pool", pool, NULL, pool_fields, sizeof(pool_params)},
           {"roi_pool", roi_pool, NULL, roi_fields, sizeof(roi_params)});
