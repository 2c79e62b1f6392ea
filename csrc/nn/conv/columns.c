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

// Reads the patches in order. A row is cleared just before the first patch reaches it.
PC_FUNCTION(col2im, const pc_job *job, const pc_window *window) {
  const columns_params *p = job->params;
  const pc_view *in = job->in[0], *out = job->out[0];
  const int64_t run = p->size[1] * out->shape[3], top = window->start[1], bottom = window->stop[1];
  const int64_t first = pc_divide_up(pc_max(top + p->padding[0] - p->size[0] + 1, 0), p->stride[0]);
  for (int64_t image = window->start[0]; image < window->stop[0]; image++)
    for (int64_t y = first, cleared = top;; y++) {
      const int64_t origin = y < in->shape[1] ? y * p->stride[0] - p->padding[0] : bottom;
      const int64_t stop = pc_min(origin + p->size[0], bottom);
      for (; cleared < stop; cleared++)
        memset(pixel_at(out, image, cleared, 0), 0, 4 * out->shape[2] * out->shape[3]);
      if (origin >= bottom)
        break;
      for (int64_t x = 0; x < in->shape[2]; x++) {
        const overlap o = overlap_of(p, out, x);
        const float *patch = pixel_at(in, image, y, x);
        for (int64_t row = pc_max(origin, top); row < stop && o.length > 0; row++)
          add_run((float *)pixel_at(out, image, row, 0) + o.in_image,
                  patch + (row - origin) * run + o.in_patch, o.length);
      }
    }
}

static const pc_field fields[] = {GEOMETRY_FIELDS(columns_params), {0}};

PC_KERNELS({"im2col", im2col, NULL, fields, sizeof(columns_params)},
           {"col2im", col2im, NULL, fields, sizeof(columns_params)});
