// Copies an image into the middle of a larger one, whatever its dtype.
#include "image/geometry/blocks.h"
#include "image/image.h"

enum { SOURCE, BORDER_VALUE };

typedef struct {
  int64_t top, left, border;
} pad_params;

// Fills `bytes` from its first `period` bytes.
PC_INLINE void repeat(char *out, int64_t period, int64_t bytes) {
  for (int64_t done = period; done < bytes; done *= 2)
    copy_short(out + done, out, pc_min(done, bytes - done));
}

PC_INLINE void fill(char *out, const char *value, int size, int64_t bytes) {
  if (size == 1) {
    memset(out, *value, bytes);
    return;
  }
  copy_short(out, value, size);
  repeat(out, size, bytes);
}

// `count` pixels backwards from `from`.
PC_INLINE void copy_backwards(char *out, const char *from, int64_t count, int size) {
  int64_t i = 0;
  for (; size == 1 && i + 8 <= count; i += 8)
    memcpy(out + i, &(uint64_t){__builtin_bswap64(load64(from - i - 7))}, 8);
  for (; i < count; i++)
    copy_short(out + i * size, from - i * size, size);
}

// Columns `start` to `stop` of the source row, all on one side of it.
PC_INLINE void copy_side(const pc_job *job, char *out, const char *row, int64_t start, int64_t stop,
                         int size) {
  const pc_border border = ((const pad_params *)job->params)->border;
  const int64_t last = job->in[SOURCE]->shape[1] - 1, count = stop - start;
  if (border == PC_REPLICATE || !last) {
    fill(out, row + (start < 0 ? 0 : last * size), size, count * size);
  } else if (start >= -last && stop <= 2 * last + 1) { // one reflection
    copy_backwards(out, row + (start < 0 ? -start : 2 * last - start) * size, count, size);
  } else {
    int64_t x = pc_border_index(start, last + 1, border);
    bool rises = pc_border_index(start + 1, last + 1, border) > x;
    for (int64_t i = 0, run; i < pc_min(count, 2 * last); i += run, rises = !rises) {
      run = pc_min(rises ? last - x : x, count - i);
      if (rises)
        memcpy(out + i * size, row + x * size, run * size);
      else
        copy_backwards(out + i * size, row + x * size, run, size);
      x = rises ? last : 0;
    }
    repeat(out, 2 * last * size, count * size);
  }
}

// The value fills whole blocks, since every dtype's size divides theirs.
PC_INLINE void fill_with(char *out, const char value[BLOCK], int64_t bytes) {
  int64_t at = 0;
  for (const vint repeated = v_load_block(value); at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
    v_store(out + at, repeated);
  for (; at < bytes; at += BLOCK)
    copy_short(out + at, value, pc_min(bytes - at, BLOCK));
}

PC_INLINE void pad_side(const pc_job *job, char *out, const char *row, const char value[BLOCK],
                        int64_t start, int64_t stop, int size) {
  if (((const pad_params *)job->params)->border == PC_CONSTANT)
    fill_with(out, value, (stop - start) * size);
  else
    copy_side(job, out, row, start, stop, size);
}

// Unlike memcpy, it starts at once, and its stores are aligned.
PC_INLINE void copy_row(char *out, const char *row, int64_t bytes) {
  if (bytes < VECTOR_BYTES) {
    copy_short(out, row, bytes);
    return;
  }
  v_store(out, v_load(row));
  for (int64_t at = -(uintptr_t)out % VECTOR_BYTES; at < bytes - VECTOR_BYTES; at += VECTOR_BYTES) {
    prefetch(out, at + BYTES_AHEAD);
    v_store(out + at, v_load(row + at));
  }
  v_store(out + bytes - VECTOR_BYTES, v_load(row + bytes - VECTOR_BYTES));
}

PC_INLINE void pad_rows(const pc_job *job, const pc_window *window, int size) {
  const pad_params *params = job->params;
  const pc_view *source = job->in[SOURCE];
  char value[BLOCK];
  fill(value, job->in[BORDER_VALUE]->data, source->itemsize, BLOCK);
  const int64_t start = window->start[1] - params->left, stop = window->stop[1] - params->left;
  const int64_t first = pc_clamp(0, start, stop), end = pc_clamp(source->shape[1], start, stop);
  for (int64_t y = window->start[0]; y < window->stop[0] && start < stop; y++) {
    char *out = (char *)pc_row(job->out[0], y) + window->start[1] * size;
    const int64_t from = pc_border_index(y - params->top, source->shape[0], params->border);
    if (from < 0) {
      fill_with(out, value, (stop - start) * size);
      continue;
    }
    const char *row = pc_row(source, from);
    if (start < first)
      pad_side(job, out, row, value, start, first, size);
    if (first < end)
      copy_row(out + (first - start) * size, row + first * size, (end - first) * size);
    if (end < stop)
      pad_side(job, out + (end - start) * size, row, value, end, stop, size);
  }
}

PC_FUNCTION(pad, const pc_job *job, const pc_window *window) {
  const int size = pc_pixel_size(job->in[SOURCE]);
  if (size == 1)
    pad_rows(job, window, 1);
  else if (size == 3)
    pad_rows(job, window, 3);
  else if (size == 4)
    pad_rows(job, window, 4);
  else
    pad_rows(job, window, size);
}

static const pc_field fields[] = {
    PC_FIELD(pad_params, top), PC_FIELD(pad_params, left), PC_FIELD(pad_params, border), {0}};

PC_KERNELS({"pad", pad, NULL, fields, sizeof(pad_params)});
