// Copies any dtype between any layouts.
// Build: 32-byte vectors
#include "elementwise/copy.h"

#include "simd/simd.h"

enum { BLOCK = 16, LINE = 64, LONG_ROW = 128, LONGEST_PREFETCHED_ROW = 64 << 10 };

// The innermost axes of a copy: from `axis` on, a row of dense pixels, which the input may have in
// reverse.
typedef struct {
  const pc_view *in, *out;
  const pc_window *window;
  int axis;
  int64_t pixel_size, bytes;
  int64_t next_in, next_out; // from a row to the one that is copied after it
  bool reversed;
  uint8_t index[BLOCK]; // reverses the whole pixels at the end of a block
} rows;

// `lengths` are those of the part that is copied.
static rows rows_of(const pc_job *job, const int64_t *lengths) {
  const pc_view *in = job->in[0], *out = job->out[0];
  rows made = {in, out, .axis = in->ndim, .bytes = in->itemsize};
  while (made.axis > 0 && !made.reversed) {
    const int axis = made.axis - 1;
    const bool reversed = in->stride[axis] == -made.bytes && made.bytes < LONG_ROW;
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

// The address may lie outside any operand, since a prefetch reads nothing.
PC_INLINE void prefetch(const void *base, int64_t offset) {
  __builtin_prefetch((void *)((uintptr_t)base + offset));
}

PC_FUNCTION(forward_row, const rows *each, char *to, const char *from) {
  const int64_t bytes = each->bytes, next_in = each->next_in, next_out = each->next_out;
  v_store(to, v_load(from));
  for (int64_t at = -(uintptr_t)to % VECTOR_BYTES; at < bytes - LINE; at += LINE) {
    prefetch(from, next_in + at), prefetch(to, next_out + at);
    for (int k = 0; k < LINE; k += VECTOR_BYTES)
      v_store(to + at + k, v_load(from + at + k));
  }
  for (int k = -LINE; k < 0; k += VECTOR_BYTES)
    v_store(to + bytes + k, v_load(from + bytes + k));
}

// `from` is the first pixel to copy, and so the last in memory.
PC_FUNCTION(reverse_row, const rows *each, char *to, const char *from) {
  const int64_t size = each->pixel_size, bytes = each->bytes, step = BLOCK / size * size;
  const vint index = v_load_block(each->index);
  const char *block = from + size - BLOCK;
  int64_t done = 0;
  const int64_t next_in = each->next_in + size - bytes, next_out = each->next_out;
  for (; step && done + LINE <= bytes; done += 4 * step) {
    prefetch(from, next_in + done), prefetch(to, next_out + done);
    for (int k = 0; k < 4; k++)
      v_store_block(to + done + k * step, u8_lookup(v_load_block(block - done - k * step), index));
  }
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
  else if (each->axis && each->bytes <= LONGEST_PREFETCHED_ROW)
    forward_row(each, to, from);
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
  if (each.axis)
    each.next_in = in->stride[each.axis - 1], each.next_out = out->stride[each.axis - 1];
  for (int64_t size = each.pixel_size, at = 0; each.reversed && at + size <= BLOCK; at += size)
    for (int byte = 0; byte < size; byte++)
      each.index[at + byte] = BLOCK - size - at + byte;
  if (each.axis)
    copy_rows(&each, 0, to, from);
  else
    copy_row(&each, to, from);
}

PC_KERNELS({"copy", copy_window});
