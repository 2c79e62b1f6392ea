// table[x], where the table has an entry of any size for each value of x.
// Build: VBMI and VNNI
#include "simd/simd.h"

typedef struct {
  const pc_view *x, *out;
  const char *table;
  int64_t entry_size, entry_stride;
  int64_t lengths[PC_MAX_DIMS];
  int outer_axes; // those that are not part of a line
  int64_t line;   // elements that are dense in both x and the output
} walk;

PC_INLINE void copy_entries(char *out, const void *x, const walk *w, int index_size, int64_t size,
                            int64_t stride) {
  const char *table = w->table;
  const int64_t count = w->line;
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; i++) {
    const int64_t index = index_size == 1 ? ((const uint8_t *)x)[i] : ((const uint16_t *)x)[i];
    memcpy(out + i * size, table + index * stride, size);
  }
}

// The usual sizes get loops of their own, in which a copy is a load and a store.
PC_INLINE void copy_sized_entries(char *out, const char *x, const walk *w, int index_size) {
  switch (w->entry_stride == w->entry_size ? w->entry_size : 0) {
  case 1:
    return copy_entries(out, x, w, index_size, 1, 1);
  case 2:
    return copy_entries(out, x, w, index_size, 2, 2);
  case 3:
    return copy_entries(out, x, w, index_size, 3, 3);
  case 4:
    return copy_entries(out, x, w, index_size, 4, 4);
  case 8:
    return copy_entries(out, x, w, index_size, 8, 8);
  default:
    return copy_entries(out, x, w, index_size, w->entry_size, w->entry_stride);
  }
}

// The last vector overlaps its neighbour, and is read first in case `out` is `x`.
PC_FUNCTION(translate_bytes, char *out, const char *x, const char *restrict table, int64_t count) {
  const int64_t last = count - VECTOR_BYTES;
  const vint tail = v_load(x + last);
  for (int64_t at = 0; at < last; at += VECTOR_BYTES)
    v_store(out + at, u8_translate(table, v_load(x + at)));
  v_store(out + last, u8_translate(table, tail));
}

PC_FUNCTION(look_up_line, char *out, const char *x, const walk *w) {
  if (w->x->dtype == PC_U16)
    copy_sized_entries(out, x, w, 2);
  else if (w->entry_size == 1 && w->entry_stride == 1 && w->line >= VECTOR_BYTES)
    translate_bytes(out, x, w->table, w->line);
  else
    copy_sized_entries(out, x, w, 1);
}

static void look_up_from(int axis, char *out, const char *x, const walk *w) {
  if (axis == w->outer_axes)
    return look_up_line(out, x, w);
  for (int64_t i = 0; i < w->lengths[axis]; i++)
    look_up_from(axis + 1, out + i * w->out->stride[axis], x + i * w->x->stride[axis], w);
}

static void lookup(const pc_job *job, const pc_window *window) {
  const pc_view *x = job->in[0], *table = job->in[1], *out = job->out[0];
  const int64_t entry_size = table->itemsize * (table->ndim > 1 ? table->shape[1] : 1);
  walk w = {x, out, table->data, entry_size, table->stride[0], .outer_axes = x->ndim, .line = 1};
  const char *from = x->data;
  char *to = out->data;
  for (int axis = x->ndim - 1; axis >= 0; axis--) {
    from += (window->start[axis] - (axis ? 0 : x->first_row)) * x->stride[axis];
    to += (window->start[axis] - (axis ? 0 : out->first_row)) * out->stride[axis];
    w.lengths[axis] = window->stop[axis] - window->start[axis];
    if (w.outer_axes == axis + 1 && x->stride[axis] == w.line * x->itemsize &&
        out->stride[axis] == w.line * entry_size)
      w.outer_axes = axis, w.line *= w.lengths[axis];
  }
  look_up_from(0, to, from, &w);
}

PC_KERNELS({"lookup", lookup});
