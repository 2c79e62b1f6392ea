// Copies any dtype between any layouts.
#include <string.h>

#include "kernel.h"

static void copy_from(const pc_job *job, const pc_window *window, int axis, char *to,
                      const char *from) {
  const pc_view *in = job->in[0], *out = job->out[0];
  int64_t length = window->stop[axis] - window->start[axis], bytes = in->itemsize;
  bool dense = true;
  for (int inner = in->ndim - 1; inner >= axis && dense; inner--) {
    const int64_t part = window->stop[inner] - window->start[inner];
    dense = in->stride[inner] == bytes && out->stride[inner] == bytes &&
            (inner == axis || part == in->shape[inner]);
    bytes *= part;
  }
  to += (window->start[axis] - (axis ? 0 : out->first_row)) * out->stride[axis];
  from += (window->start[axis] - (axis ? 0 : in->first_row)) * in->stride[axis];
  if (to == from) // a strip may have been made in its output
    return;
  if (dense)
    memcpy(to, from, bytes);
  else
    for (; length > 0; length--, to += out->stride[axis], from += in->stride[axis])
      if (axis + 1 < in->ndim)
        copy_from(job, window, axis + 1, to, from);
      else
        memcpy(to, from, in->itemsize);
}

static void copy(const pc_job *job, const pc_window *window) {
  if (job->in[0]->ndim)
    copy_from(job, window, 0, job->out[0]->data, job->in[0]->data);
  else
    memcpy(job->out[0]->data, job->in[0]->data, job->in[0]->itemsize);
}

PC_KERNELS({"copy", copy});
