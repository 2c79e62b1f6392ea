// im2col and its adjoint. A row of a patch is one dense run of the image.
#include "nn/geometry.h"
#include "nn/partial.h"

typedef struct {
  GEOMETRY_MEMBERS;
} columns_params;

// The part of a patch's row that lies inside the image, in floats.
typedef struct {
  int64_t in_patch, in_image, length;
} overlap;

PC_INLINE overlap overlap_of(const columns_params *p, const pc_view *image, int64_t x) {
  const int64_t origin = x * p->stride[1] - p->padding[1], channels = image->shape[3];
  const int64_t first = pc_max(origin, 0), stop = pc_min(origin + p->size[1], image->shape[2]);
  return (overlap){(first - origin) * channels, first * channels, (stop - first) * channels};
}

PC_FUNCTION(im2col, const pc_job *job, const pc_window *window) {
  const columns_params *p = job->params;
  const pc_view *in = job->in[0], *out = job->out[0];
  const int64_t run = p->size[1] * in->shape[3];
  for (int64_t image = window->start[0]; image < window->stop[0]; image++)
    for (int64_t y = window->start[1]; y < window->stop[1]; y++)
      for (int64_t x = 0; x < out->shape[2]; x++) {
        const overlap o = overlap_of(p, in, x);
        float *to = pixel_at(out, image, y, x);
        for (int64_t i = 0; i < p->size[0]; i++, to += run) {
          const int64_t row = y * p->stride[0] - p->padding[0] + i;
          const bool is_inside = row >= 0 && row < in->shape[1] && o.length > 0;
          if (!is_inside || o.length < run)
            memset(to, 0, 4 * run);
          if (!is_inside)
            continue;
          const float *from = (const float *)pixel_at(in, image, row, 0) + o.in_image;
          copy_run(to + o.in_patch, from, 4 * o.length);
        }
      }
}

// The processor does not foresee the jumps between runs, so this asks for one `ahead` bytes on.
PC_INLINE void add_run(float *to, const float *from, int64_t length, int64_t ahead) {
  int64_t at = 0;
  for (; at + F32_LANES <= length; at += F32_LANES) {
    __builtin_prefetch((const char *)(from + at) + ahead);
    f32_store(to + at, f32_add(f32_load(to + at), f32_load(from + at)));
  }
  for (; at < length; at++)
    to[at] += from[at];
}

PC_FUNCTION(col2im, const pc_job *job, const pc_window *window) {
  const columns_params *p = job->params;
  const pc_view *in = job->in[0], *out = job->out[0];
  const int64_t run = p->size[1] * out->shape[3];
  for (int64_t image = window->start[0]; image < window->stop[0]; image++)
    for (int64_t row = window->start[1]; row < window->stop[1]; row++) {
      float *to = pixel_at(out, image, row, 0);
      memset(to, 0, 4 * out->shape[2] * out->shape[3]);
      const int64_t padded = row + p->padding[0];
      const int64_t first = pc_divide_up(pc_max(padded - p->size[0] + 1, 0), p->stride[0]);
      for (int64_t y = first; y < in->shape[1] && y * p->stride[0] <= padded; y++)
        for (int64_t x = 0; x < in->shape[2]; x++) {
          const overlap o = overlap_of(p, out, x);
          const float *patch = pixel_at(in, image, y, x);
          if (o.length > 0)
            add_run(to + o.in_image, patch + (padded - y * p->stride[0]) * run + o.in_patch,
                    o.length, 4 * in->stride[2]);
        }
    }
}

static const pc_field fields[] = {GEOMETRY_FIELDS(columns_params), {0}};

PC_KERNELS({"im2col", im2col, NULL, fields, sizeof(columns_params)},
           {"col2im", col2im, NULL, fields, sizeof(columns_params)});
