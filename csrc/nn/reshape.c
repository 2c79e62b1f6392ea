// Copies elements in order between two shapes, in runs that are dense on both sides.
#include "nn/append.h"

// The address of an element by its place in C order, and how many lie densely from there on.
static char *locate(const pc_view *view, int64_t place, int64_t *run) {
  int64_t offset = 0, dense = 1;
  int axis = view->ndim - 1;
  for (; axis > 0 && view->stride[axis] == dense * view->itemsize; axis--)
    dense *= view->shape[axis];
  const int64_t within = place % dense;
  *run = dense - within;
  if (!view->ndim)
    return view->data;
  for (place /= dense; axis > 0; place /= view->shape[axis--])
    offset += place % view->shape[axis] * view->stride[axis];
  if (view->stride[0] == dense * view->itemsize && dense * view->shape[0] == pc_size(view))
    *run += (view->shape[0] - place - 1) * dense;
  return (char *)pc_row(view, place) + offset + within * view->itemsize;
}

PC_FUNCTION(reshape, const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0], *out = job->out[0];
  int64_t place = 0, stop = pc_size(out);
  if (out->ndim && stop) {
    place = stop / out->shape[0] * window->start[0];
    stop = stop / out->shape[0] * window->stop[0];
  }
  while (place < stop) {
    int64_t readable, writable;
    const char *from = locate(in, place, &readable);
    char *to = locate(out, place, &writable);
    const int64_t count = pc_min(pc_min(readable, writable), stop - place);
    append_run(to, from, count * in->itemsize);
    place += count;
  }
}

PC_KERNELS({"reshape", reshape});
