// Depthwise convolution. Every path adds the taps in the same order, and skips the padding.
#include "nn/activate.h"
#include "nn/geometry.h"
#include "nn/partial.h"
#include "simd/real_lanes.h"

typedef struct {
  GEOMETRY_MEMBERS;
  ACTIVATION_MEMBERS;
  int64_t has_bias, has_residual;
} depthwise_params;

enum { SUMS = 7, VECTORS = 4, WIDEST = 7 };

// What the pixels of one output row share. Only the filter's rows that meet the image are here.
typedef struct {
  const char *in, *weights, *bias;
  char *out;
  int64_t rows, in_stride, weights_stride, pixel_bytes;
  bounds limits;
} line;

PC_INLINE vf32 bias_at(const line *l, int64_t at, int64_t count) {
  return l->bias ? load_up_to((const float *)(l->bias + at), count) : f32_splat(0);
}

PC_INLINE vf32 finished(const line *l, vf32 sum) {
  return clamped(sum, f32_splat(l->limits.low), f32_splat(l->limits.high));
}

// The taps from `first` to `stop` along an axis are those that lie inside it.
typedef struct {
  int64_t origin, first, stop;
} taps;

PC_INLINE taps taps_of(const depthwise_params *p, int axis, int64_t index, int64_t length) {
  const int64_t origin = index * p->stride[axis] - p->padding[axis], step = p->dilation[axis];
  return (taps){origin, taps_within(-origin, p->size[axis], step),
                taps_within(length - origin, p->size[axis], step)};
}

PC_INLINE void some_channels(const line *l, taps t, int64_t dilation, char *to, int64_t at,
                             int vectors, int64_t count) {
  vf32 sums[VECTORS];
  for (int v = 0; v < vectors; v++)
    sums[v] = bias_at(l, at + v * VECTOR_BYTES, count);
  for (int64_t i = 0; i < l->rows; i++)
    for (int64_t j = t.first; j < t.stop; j++) {
      const char *in = l->in + i * l->in_stride + (t.origin + j * dilation) * l->pixel_bytes + at;
      const char *weights = l->weights + i * l->weights_stride + j * l->pixel_bytes + at;
      for (int v = 0; v < vectors; v++)
        sums[v] = f32_fma(load_up_to((const float *)in + v * F32_LANES, count),
                          load_up_to((const float *)weights + v * F32_LANES, count), sums[v]);
    }
  for (int v = 0; v < vectors; v++)
    store_up_to((float *)(to + at) + v * F32_LANES, finished(l, sums[v]), count);
}

PC_FUNCTION(depthwise_pixel, const line *shared, taps t, int64_t dilation, char *to) {
  const line l = *shared;
  const int64_t bytes = l.pixel_bytes;
  int64_t at = 0;
  for (; at + VECTORS * VECTOR_BYTES <= bytes; at += VECTORS * VECTOR_BYTES)
    some_channels(&l, t, dilation, to, at, VECTORS, F32_LANES);
  if (bytes < VECTOR_BYTES)
    some_channels(&l, t, dilation, to, 0, 1, bytes / 4);
  else
    for (; at < bytes; at += VECTOR_BYTES)
      some_channels(&l, t, dilation, to, pc_min(at, bytes - VECTOR_BYTES), 1, F32_LANES);
}

// SUMS neighbours, so that each input is loaded once. Those from `inside.first` to `inside.stop`
// lie in the row, and at most half a filter hangs over each end.
PC_INLINE void neighbours(const line *shared, taps inside, char *to, int size, int stride) {
  const int64_t origin = inside.origin;
  const int span = (SUMS - 1) * stride + size;
  const line l = *shared;
  const int64_t bytes = HAS_MASKS ? pc_min(l.pixel_bytes, VECTOR_BYTES) : VECTOR_BYTES;
  for (int64_t next = 0; next < l.pixel_bytes; next += VECTOR_BYTES) {
    const int64_t at = pc_min(next, l.pixel_bytes - bytes);
    vf32 sums[SUMS], weights[WIDEST];
    // The processor cannot foresee this order, so the next neighbours' new rows are asked for.
    for (int64_t i = pc_max(l.rows - stride, 0); i < l.rows; i++)
      fetch_bytes(l.in + i * l.in_stride + (origin + SUMS * stride + size) * l.pixel_bytes +
                      next * SUMS * stride,
                  SUMS * stride * VECTOR_BYTES);
    fetch_bytes(to + SUMS * (l.pixel_bytes + next), SUMS * VECTOR_BYTES);
    const vf32 bias = bias_at(&l, at, bytes / 4);
    UNROLLED_FOR (int s = 0; s < SUMS; s++)
      sums[s] = bias;
    for (int64_t i = 0; i < l.rows; i++) {
      const char *in = l.in + i * l.in_stride + origin * l.pixel_bytes + at;
      UNROLLED_FOR (int j = 0; j < size; j++)
        weights[j] = load_up_to(
            (const float *)(l.weights + i * l.weights_stride + j * l.pixel_bytes + at), bytes / 4);
      UNROLLED_FOR (int x = 0; x < span; x++, in += l.pixel_bytes) {
        OPAQUE(in);
        if ((x < size / 2 && x < inside.first) || (x >= span - size / 2 && x >= inside.stop))
          continue;
        const vf32 value = load_up_to((const float *)in, bytes / 4);
        UNROLLED_FOR (int s = 0; s < SUMS; s++)
          if (x >= s * stride && x < s * stride + size)
            sums[s] = f32_fma(value, weights[x - s * stride], sums[s]);
      }
    }
    char *out = to + at;
    UNROLLED_FOR (int s = 0; s < SUMS; s++, out += l.pixel_bytes) {
      OPAQUE(out);
      store_up_to((float *)out, finished(&l, sums[s]), bytes / 4);
    }
  }
}

__attribute__((noinline)) PC_FUNCTION(depthwise_neighbours, const line *l, taps inside, char *to,
                                      int64_t size, int64_t stride) {
  if (size == 3)
    stride == 1 ? neighbours(l, inside, to, 3, 1) : neighbours(l, inside, to, 3, 2);
  else if (size == 5)
    stride == 1 ? neighbours(l, inside, to, 5, 1) : neighbours(l, inside, to, 5, 2);
  else
    neighbours(l, inside, to, WIDEST, 1);
}

// Makes the pixels from `left` to `right`.
static void depthwise_row(const depthwise_params *p, const line *l, int64_t in_width, int64_t left,
                          int64_t right) {
  const int64_t size = p->size[1], stride = p->stride[1], before = p->padding[1];
  const bool is_usual =
      (((size == 3 || size == 5) && stride <= 2) || (size == WIDEST && stride == 1)) &&
      p->dilation[1] == 1 && (HAS_MASKS || l->pixel_bytes >= VECTOR_BYTES);
  // The pixels whose middle taps lie inside the row.
  const int64_t first = pc_max(left, taps_within(before - size / 2, right, stride));
  const int64_t stop = taps_within(in_width + before - size / 2, right, stride);
  for (int64_t x = left; x < right; x++) {
    if (!is_usual || stop - first < SUMS || x < first || x >= stop) {
      depthwise_pixel(l, taps_of(p, 1, x, in_width), p->dilation[1], l->out + x * l->pixel_bytes);
      continue;
    }
    x = pc_min(x, stop - SUMS);
    const int64_t origin = x * stride - before;
    depthwise_neighbours(l, (taps){origin, -origin, in_width - origin}, l->out + x * l->pixel_bytes,
                         size, stride);
    x += SUMS - 1;
  }
}

static void depthwise_conv2d(const pc_job *job, const pc_window *window) {
  const depthwise_params *p = job->params;
  const pc_view *in = job->in[0], *weights = job->in[1], *out = job->out[0];
  const activation function = ACTIVATION_OF(p);
  const bool is_done = only_clamps(function) && !p->has_residual; // once the sums are stored
  const int64_t left = window->start[2], right = window->stop[2], channels = in->shape[3];
  const int64_t length = (right - left) * channels;
  for (int64_t image = window->start[0]; image < window->stop[0]; image++)
    for (int64_t y = window->start[1], ended = y; y < window->stop[1]; y++) {
      const taps t = taps_of(p, 0, y, in->shape[1]);
      const line l = {pixel_at(in, image, t.origin + t.first * p->dilation[0], 0),
                      pc_row(weights, t.first),
                      p->has_bias ? job->in[2]->data : NULL,
                      pixel_at(out, image, y, 0),
                      t.stop - t.first,
                      in->stride[1] * p->dilation[0],
                      weights->stride[0],
                      4 * channels,
                      bounds_of(is_done ? function : (activation){NO_ACTIVATION})};
      depthwise_row(p, &l, in->shape[2], left, right);
      float *row = pixel_at(out, image, y, left);
      if (p->has_residual)
        add_run(row, pixel_at(job->in[job->inputs - 1], image, y, left), length);
      if (!is_done && function.kind)
        activate_row(function, row, row, length);
      const int64_t waiting = (y + 1 - ended) * length * sizeof(float);
      if (job->ending && (waiting >= PC_FINISHED_BYTES || y + 1 == window->stop[1])) {
        pc_finish(job, &(pc_window){4, {image, ended, left}, {image + 1, y + 1, right, channels}},
                  NULL);
        ended = y + 1;
      }
    }
}

static const pc_field fields[] = {GEOMETRY_FIELDS(depthwise_params),
                                  ACTIVATION_FIELDS(depthwise_params),
                                  PC_FIELD(depthwise_params, has_bias),
                                  PC_FIELD(depthwise_params, has_residual),
                                  {0}};

PC_KERNELS({"depthwise_conv2d", depthwise_conv2d, NULL, fields, sizeof(depthwise_params)});
