// Copies any dtype between any layouts.
// Build: 32-byte vectors
#include "elementwise/copy.h"

#include "simd/simd.h"

enum { BLOCK = 16, LINE = 64, LONG_ROW = 128 };

// The innermost axes of a copy: from `axis` on, a row of dense pixels, which the input may have in
// reverse.
typedef struct {
  const pc_view *in, *out;
  const pc_window *window;
  int axis;
  int64_t pixel_size, bytes;
  bool reversed;
  uint8_t index[BLOCK]; // reverses the whole pixels at the end of a block
} rows;

// `lengths` are those of the part that is copied.
static rows rows_of(const pc_job *job, const int64_t *lengths) {
  const pc_view *in = job->in[0], *out = job->out[0];
  rows made = {in, out, .axis = in->ndim, .bytes = in->itemsize};
  while (made.axis > 0 && !made.reversed) {
    const int axis = made.axis - 1;
    const bool reversed = in->stride[axis] == -made.bytes;
    if (lengths[axis] > 1) {
      if (out->stride[axis] != made.bytes || !(reversed || in->stride[axis] == made.bytes))
        break;
      made.reversed = reversed;
    }
    made.axis = axis, made.pixel_size = made.bytes, made.bytes *= lengths[axis];
  }
  return made;
}

bool copies_long_rows(const pc_job *job) {
  return rows_of(job, job->out[0]->shape).bytes >= LONG_ROW;
}

// `from` is the first pixel to copy, and so the last in memory.
PC_FUNCTION(reverse_row, const rows *each, char *to, const char *from) {
  const int64_t size = each->pixel_size, bytes = each->bytes, step = BLOCK / size * size;
  const vint index = v_load_block(each->index);
  const char *block = from + size - BLOCK;
  int64_t done = 0;
  for (; step && done + LINE <= bytes; done += 4 * step)
    for (int k = 0; k < 4; k++)
      v_store_block(to + done + k * step, u8_lookup(v_load_block(block - done - k * step), index));
  for (; step && done + BLOCK <= bytes; done += step)
    v_store_block(to + done, u8_lookup(v_load_block(block - done), index));
  for (; done < bytes; done += size)
    copy_short(to + done, from - done, size);
}

PC_INLINE void copy_row(const rows *each, char *to, const char *from) {
  if (each->reversed)
    reverse_row(each, to, from);
  else if (each->bytes < LONG_ROW)
    copy_short(to, from, each->bytes);
  else
    memcpy(to, from, each->bytes);
}

static void copy_rows(const rows *each, int axis, char *to, const char *from) {
  const int64_t length = each->window->stop[axis] - each->window->start[axis];
  for (int64_t k = 0; k < length;
       k++, to += each->out->stride[axis], from += each->in->stride[axis])
    if (axis + 1 < each->axis)
      copy_rows(each, axis + 1, to, from);
    else
      copy_row(each, to, from);
}

void copy_window(const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0], *out = job->out[0];
  char *to = out->data;
  const char *from = in->data;
  int64_t lengths[PC_MAX_DIMS];
  for (int axis = 0; axis < in->ndim; axis++) {
    lengths[axis] = window->stop[axis] - window->start[axis];
    if (!lengths[axis])
      return;
    to += (window->start[axis] - (axis ? 0 : out->first_row)) * out->stride[axis];
    from += (window->start[axis] - (axis ? 0 : in->first_row)) * in->stride[axis];
  }
  if (to == from) // a strip may have been made in its output
    return;
  rows each = rows_of(job, lengths);
  each.window = window;
  for (int64_t size = each.pixel_size, at = 0; each.reversed && at + size <= BLOCK; at += size)
    for (int byte = 0; byte < size; byte++)
      each.index[at + byte] = BLOCK - size - at + byte;
  if (each.axis)
    copy_rows(&each, 0, to, from);
  else
    copy_row(&each, to, from);
}

PC_KERNELS({"copy", copy_window});
