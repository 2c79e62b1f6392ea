// Copies an image into the middle of a larger one, whatever its dtype.
#include "image/geometry/blocks.h"
#include "image/geometry/fill.h"
#include "image/image.h"

enum { SOURCE, BORDER_VALUE };

typedef struct {
  int64_t top, left, border;
} pad_params;

// `count` pixels backwards from `from`.
PC_INLINE void copy_backwards(char *out, const char *from, int64_t count, int64_t size) {
  int64_t i = 0;
  for (; size == 1 && i + 8 <= count; i += 8)
    memcpy(out + i, &(uint64_t){__builtin_bswap64(load64(from - i - 7))}, 8);
  for (; i < count; i++)
    copy_short(out + i * size, from - i * size, size);
}

// Columns `start` to `stop` of the source row, all on one side of it.
PC_INLINE void copy_side(const pc_job *job, char *out, const char *row, int64_t start, int64_t stop,
                         int64_t size) {
  const pc_border border = ((const pad_params *)job->params)->border;
  const int64_t width = job->in[SOURCE]->shape[1], count = stop - start;
  if (border == PC_REPLICATE || width == 1) {
    fill(out, row + (start < 0 ? 0 : (width - 1) * size), size, count * size);
    return;
  }
  // The row repeats after one copy forwards, and unless it wraps, one backwards.
  const int64_t mirror = border == PC_REFLECT101 ? 2 * width - 2 : 2 * width - 1;
  const int64_t period = border == PC_WRAP ? width : mirror + (border == PC_REFLECT);
  int64_t phase = start < 0 ? start + period : start;
  if (phase >= width && phase + count <= period) { // one reflection
    copy_backwards(out, row + (mirror - phase) * size, count, size);
    return;
  }
  if (phase < 0 || phase >= period)
    phase = (phase % period + period) % period;
  for (int64_t i = 0, run; i < pc_min(count, period); i += run) {
    run = pc_min((phase < width ? width : period) - phase, count - i);
    if (phase < width)
      copy_short(out + i * size, row + phase * size, run * size);
    else
      copy_backwards(out + i * size, row + (mirror - phase) * size, run, size);
    phase = phase + run < period ? phase + run : 0;
  }
  repeat(out, period * size, count * size);
}

// The border value, and three blocks of it if its size divides theirs, as most sizes do.
typedef struct {
  const char *pixel;
  char blocks[3 * BLOCK];
} pattern;

PC_INLINE void fill_with(char *out, const pattern *value, int64_t size, int64_t bytes) {
  if (sizeof value->blocks % size) {
    fill(out, value->pixel, size, bytes);
    return;
  }
  int64_t at = 0;
  if (BLOCK % size == 0)
    for (const vint all = v_load_block(value->blocks); at + VECTOR_BYTES <= bytes;
         at += VECTOR_BYTES)
      v_store(out + at, all);
  for (; at + 3 * BLOCK <= bytes; at += 3 * BLOCK)
    for (int k = 0; k < 3 * BLOCK; k += BLOCK)
      v_store_block(out + at + k, v_load_block(value->blocks + k));
  copy_short(out + at, value->blocks, bytes - at);
}

PC_INLINE void pad_side(const pc_job *job, char *out, const char *row, const pattern *value,
                        int64_t start, int64_t stop, int64_t size) {
  if (((const pad_params *)job->params)->border == PC_CONSTANT)
    fill_with(out, value, size, (stop - start) * size);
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

PC_INLINE void pad_rows(const pc_job *job, const pc_window *window, int64_t size) {
  const pad_params *params = job->params;
  const pc_view *source = job->in[SOURCE];
  pattern value = {job->in[BORDER_VALUE]->data};
  for (int64_t at = 0; at + size <= 3 * BLOCK; at += size)
    copy_short(value.blocks + at, value.pixel, size);
  const int64_t start = window->start[1] - params->left, stop = window->stop[1] - params->left;
  const int64_t first = pc_clamp(0, start, stop), end = pc_clamp(source->shape[1], start, stop);
  for (int64_t y = window->start[0]; y < window->stop[0] && start < stop; y++) {
    char *out = (char *)pc_row(job->out[0], y) + window->start[1] * size;
    const int64_t from = pc_border_index(y - params->top, source->shape[0], params->border);
    if (from < 0) {
      fill_with(out, &value, size, (stop - start) * size);
      continue;
    }
    const char *row = pc_row(source, from);
    if (start < first)
      pad_side(job, out, row, &value, start, first, size);
    if (first < end)
      copy_row(out + (first - start) * size, row + first * size, (end - first) * size);
    if (end < stop)
      pad_side(job, out + (end - start) * size, row, &value, end, stop, size);
  }
}

PC_FUNCTION(pad, const pc_job *job, const pc_window *window) {
  const pc_view *pixel = job->in[BORDER_VALUE];
  const int64_t size = pixel->shape[0] * pixel->itemsize;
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
