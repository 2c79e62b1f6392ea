// table[x], where the table has an entry of any size for each value of x.
// Build: VBMI and VNNI
#include "indexing/entries.h"

typedef struct {
  const pc_view *x, *out;
  entries table;
  int64_t lengths[PC_MAX_DIMS];
  int outer_axes; // those that are not part of a line
  int64_t line;   // elements that are dense in both x and the output
} walk;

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
    copy_entries(out, x, 2, w->line, w->table);
  else if (w->table.size == 1 && w->table.stride == 1 && w->line >= VECTOR_BYTES)
    translate_bytes(out, x, w->table.data, w->line);
  else
    copy_entries(out, x, 1, w->line, w->table);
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
  walk w = {x, out, {table->data, entry_size, table->stride[0]}, .outer_axes = x->ndim, .line = 1};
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
