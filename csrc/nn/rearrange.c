// permute and concatenate: both copy boxes of any dtype between two sets of strides.
//
// Build: VBMI and VNNI
#include "nn/append.h"

typedef struct {
  int64_t length, from, to; // the last two are strides
} axis;

enum { TILE_BYTES = 64 };

// A block from each of the places that lie `apart` bytes from one another.
PC_INLINE vint load_blocks(const char *p, int64_t apart) {
#if VECTOR_BYTES == 64
  const __m256i low = _mm256_loadu2_m128i((const void *)(p + apart), (const void *)p),
                high = _mm256_loadu2_m128i((const void *)(p + 3 * apart),
                                           (const void *)(p + 2 * apart));
  return _mm512_inserti32x8(_mm512_castsi256_si512(low), high, 1);
#elif VECTOR_BYTES == 32
  return _mm256_loadu2_m128i((const void *)(p + apart), (const void *)p);
#else
  (void)apart;
  return v_load(p);
#endif
}

// Transposes a vector's worth of rows of 16 bytes, or only a square of them, by repeated perfect
// shuffles.
PC_INLINE void transpose_block(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                               int size, bool is_square) {
  const int n = 16 / size, half = n / 2;
  vint rows[16], next[16];
#pragma GCC unroll 16
  for (int i = 0; i < n; i++)
    rows[i] = is_square ? v_load_block(from + i * from_stride)
                        : load_blocks(from + i * from_stride, n * from_stride);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(n); round++) {
#pragma GCC unroll 8
    for (int i = 0; i < half; i++)
      if (size == 4) {
        next[i] = i32_evens(rows[2 * i], rows[2 * i + 1]);
        next[half + i] = i32_odds(rows[2 * i], rows[2 * i + 1]);
      } else {
        const vint a = rows[i], b = rows[half + i];
        next[2 * i] = size == 1 ? u8_zip0(a, b) : i16_zip0(a, b);
        next[2 * i + 1] = size == 1 ? u8_zip1(a, b) : i16_zip1(a, b);
      }
#pragma GCC unroll 16
    for (int i = 0; i < n; i++)
      rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < n; i++)
    is_square ? v_store_block(to + i * to_stride, rows[i]) : v_store(to + i * to_stride, rows[i]);
}

// A last block overlaps the one before.
PC_INLINE void transpose_blocks(char *to, const char *from, axis a, axis b, int size,
                                bool are_squares) {
  const int64_t tile = TILE_BYTES / size, down = 16 / size,
                across = are_squares ? down : VECTOR_BYTES / size;
  for (int64_t top = 0; top < a.length; top += tile)
    for (int64_t left = 0; left < b.length; left += across) {
      const int64_t j = pc_min(left, b.length - across);
      for (int64_t k = 0; k < across && b.from > TILE_BYTES; k++)
        __builtin_prefetch(from + (j + k) * b.from + top * size + 2 * TILE_BYTES);
      for (int64_t row = top; row < pc_min(top + tile, a.length); row += down) {
        const int64_t i = pc_min(row, a.length - down);
        transpose_block(to + i * a.to + j * size, a.to, from + j * b.from + i * size, b.from, size,
                        are_squares);
      }
    }
}

#if VECTOR_BYTES < 64
PC_INLINE void store_blocks(char *p, int64_t apart, vint blocks) {
#if VECTOR_BYTES == 32
  _mm256_storeu2_m128i((void *)(p + apart), (void *)p, blocks);
#else
  (void)apart;
  v_store(p, blocks);
#endif
}

// Each block of the result takes some bytes from a block of each source.
PC_INLINE void shuffle_blocks(char *to, const char *from, axis planes, axis pixels, bool joins,
                              int size, int count) {
  uint8_t picks[4][4][16];
  memset(picks, 128, sizeof picks);
  for (int lane = 0, woven = 0; lane < 16; lane += size)
    for (int plane = 0; plane < count; plane++)
      for (int byte = lane; byte < lane + size; byte++, woven++)
        if (joins)
          picks[woven / 16][plane][woven % 16] = byte;
        else
          picks[plane][woven / 16][byte] = woven % 16;
  const int lanes = VECTOR_BYTES / size;
  for (int64_t next = 0; next < pixels.length; next += lanes) {
    const int64_t i = pc_min(next, pixels.length - lanes);
    vint sources[4];
    for (int k = 0; k < count; k++)
      sources[k] = joins ? v_load(from + i * size + k * planes.from)
                         : load_blocks(from + i * pixels.from + 16 * k, 16 * count);
    for (int k = 0; k < count; k++) {
      vint result = v_zero();
      for (int j = 0; j < count; j++)
        result = v_or(result, u8_lookup(sources[j], v_load_block(picks[k][j])));
      if (joins)
        store_blocks(to + i * pixels.to + 16 * k, 16 * count, result);
      else
        v_store(to + i * size + k * planes.to, result);
    }
  }
}
#endif

// Up to four planes to or from dense pixels, as shuffles of a vector of each plane.
static bool shuffle_planes(char *to, const char *from, axis a, axis b, int size) {
  const bool joins = b.length < a.length;
  const axis planes = joins ? b : a, pixels = joins ? a : b;
  const int count = planes.length, lanes = VECTOR_BYTES / size;
  if (planes.length > 4 || (joins ? a.to : b.from) != count * size || pixels.length < 16 * lanes)
    return false;
#if VECTOR_BYTES == 64
  uint8_t order[4 * VECTOR_BYTES];
  for (int lane = 0, woven = 0; lane < VECTOR_BYTES; lane += size)
    for (int plane = 0; plane < count; plane++)
      for (int byte = 0; byte < size; byte++, woven++) {
        const int apart = plane * VECTOR_BYTES + lane + byte;
        order[joins ? woven : apart] = joins ? apart : woven;
      }
  const int64_t from_step = joins ? planes.from : VECTOR_BYTES,
                to_step = joins ? VECTOR_BYTES : planes.to;
  for (int64_t next = 0; next < pixels.length; next += lanes) {
    const int64_t i = pc_min(next, pixels.length - lanes);
    vint vectors[4];
    for (int k = 0; k < 4; k++)
      vectors[k] = k < count ? v_load(from + i * pixels.from + k * from_step) : v_zero();
    for (int k = 0; k < count; k++)
      v_store(to + i * pixels.to + k * to_step,
              u8_translate(vectors, v_load(order + k * VECTOR_BYTES)));
  }
#else
  if (count < 2 || count * size >= 16)
    return false;
  if (count == 2)
    shuffle_blocks(to, from, planes, pixels, joins, size, 2);
  else if (count == 3)
    shuffle_blocks(to, from, planes, pixels, joins, size, 3);
  else
    shuffle_blocks(to, from, planes, pixels, joins, size, 4);
#endif
  return true;
}

// The source is dense along `a`, and the target along `b`.
PC_INLINE void transpose(char *to, const char *from, axis a, axis b, int size) {
  const int64_t tile = TILE_BYTES / size;
  if (size <= 4 && a.length * size >= 16 && b.length * size >= 16) {
    if (b.length * size >= VECTOR_BYTES)
      transpose_blocks(to, from, a, b, size, false);
    else
      transpose_blocks(to, from, a, b, size, true);
    return;
  }
  const axis longer = a.length > b.length ? a : b, shorter = a.length > b.length ? b : a;
  for (int64_t start = 0; start < longer.length; start += 4 * tile)
    for (int64_t j = 0; j < shorter.length; j++) {
      const int64_t stop = pc_min(start + 4 * tile, longer.length);
#pragma GCC unroll 4
      for (int64_t i = start; i < stop; i++)
        memcpy(to + i * longer.to + j * shorter.to, from + i * longer.from + j * shorter.from,
               size);
    }
}

// The target is dense along the last axis, and the source along one of the last two.
static void copy_axes(char *to, const char *from, const axis *axes, int count, int size) {
  const axis a = axes[0], b = axes[1];
  if (count > 2)
    for (int64_t i = 0; i < a.length; i++)
      copy_axes(to + i * a.to, from + i * a.from, axes + 1, count - 1, size);
  else if (b.from == size)
    for (int64_t i = 0; i < a.length; i++)
      copy_run(to + i * a.to, from + i * a.from, b.length * size);
  else if (shuffle_planes(to, from, a, b, size))
    return;
  else if (size == 1)
    transpose(to, from, a, b, 1);
  else if (size == 2)
    transpose(to, from, a, b, 2);
  else if (size == 4)
    transpose(to, from, a, b, 4);
  else if (size == 8)
    transpose(to, from, a, b, 8);
  else
    transpose(to, from, a, b, 16);
}

// Merges the axes that it can, and orders the rest for `copy_axes`.
static void copy_box(char *to, const char *from, const axis *given, int ndim, int size) {
  axis axes[PC_MAX_DIMS + 3] = {{1, size, 0}};
  int count = 1;
  for (int i = 0; i < ndim; i++) {
    const axis next = given[i], last = axes[count - 1];
    if (next.length <= 0)
      return;
    if (count > 1 && last.from == next.from * next.length && last.to == next.to * next.length)
      axes[count - 1] = (axis){last.length * next.length, next.from, next.to};
    else if (next.length > 1)
      axes[count++] = next;
  }
  if (axes[count - 1].to != size)
    axes[count++] = (axis){1, size, size};
  if (axes[count - 1].from != size) {
    int dense = count - 2;
    while (axes[dense].from != size)
      dense--;
    const axis moved = axes[dense];
    memmove(axes + dense, axes + dense + 1, (count - 2 - dense) * sizeof *axes);
    axes[count - 2] = moved;
  }
  copy_axes(to, from, axes, count, size);
}

typedef struct {
  int64_t axes[PC_MAX_DIMS];
} permute_params;

PC_FUNCTION(permute, const pc_job *job, const pc_window *window) {
  const int64_t *order = ((const permute_params *)job->params)->axes;
  const pc_view *in = job->in[0], *out = job->out[0];
  const char *from = pc_row(in, 0);
  char *to = pc_row(out, 0);
  axis axes[PC_MAX_DIMS];
  for (int i = 0; i < out->ndim; i++) {
    axes[i] = (axis){window->stop[i] - window->start[i], in->stride[order[i]], out->stride[i]};
    from += window->start[i] * axes[i].from;
    to += window->start[i] * axes[i].to;
  }
  copy_box(to, from, axes, out->ndim, out->itemsize);
}

typedef struct {
  int64_t axis;
} concatenate_params;

static void join(const pc_job *job, const pc_window *window) {
  const int64_t joined = ((const concatenate_params *)job->params)->axis;
  const pc_view *out = job->out[0];
  int64_t before = 0;
  for (int input = 0; input < job->inputs; before += job->in[input++]->shape[joined]) {
    const pc_view *in = job->in[input];
    int64_t from = -in->first_row * in->stride[0], to = -out->first_row * out->stride[0];
    axis axes[PC_MAX_DIMS];
    bool is_empty = false;
    for (int i = 0; i < out->ndim; i++) {
      const int64_t origin = i == joined ? before : 0, start = pc_max(window->start[i], origin);
      axes[i] = (axis){pc_min(window->stop[i], origin + in->shape[i]) - start, in->stride[i],
                       out->stride[i]};
      from += (start - origin) * in->stride[i];
      to += start * out->stride[i];
      is_empty |= axes[i].length <= 0;
    }
    if (!is_empty)
      copy_box(out->data + to, in->data + from, axes, out->ndim, out->itemsize);
  }
}

// Joins whole last axes in the order of the output, which the prefetcher follows best.
static void interleave(const pc_job *job, const pc_window *window, int depth, char *to,
                       const char *const *starts) {
  const pc_view *out = job->out[0];
  const int inputs = job->inputs, last = out->ndim - 1;
  const char *from[PC_MAX_OPERANDS];
  int64_t steps[PC_MAX_OPERANDS], bytes[PC_MAX_OPERANDS];
  for (int k = 0; k < inputs; k++) {
    steps[k] = job->in[k]->stride[depth];
    bytes[k] = job->in[k]->shape[last] * out->itemsize;
    from[k] = starts[k] + (window->start[depth] - (depth ? 0 : job->in[k]->first_row)) * steps[k];
  }
  to += (window->start[depth] - (depth ? 0 : out->first_row)) * out->stride[depth];
  for (int64_t i = window->start[depth]; i < window->stop[depth]; i++, to += out->stride[depth]) {
    if (depth + 1 < last)
      interleave(job, window, depth + 1, to, from);
    for (int64_t k = 0, at = 0; k < inputs; at += bytes[k], from[k] += steps[k], k++)
      if (depth + 1 == last)
        append_run(to + at, from[k], bytes[k]);
  }
}

PC_FUNCTION(concatenate, const pc_job *job, const pc_window *window) {
  const pc_view *out = job->out[0];
  const int64_t joined = ((const concatenate_params *)job->params)->axis;
  if (!joined || joined < out->ndim - 1 ||
      window->stop[joined] - window->start[joined] < out->shape[joined]) {
    join(job, window);
    return;
  }
  const char *starts[PC_MAX_OPERANDS];
  for (int k = 0; k < job->inputs; k++)
    starts[k] = job->in[k]->data;
  interleave(job, window, 0, out->data, starts);
}

static const pc_field permute_fields[] = {PC_FIELD(permute_params, axes), {0}};
static const pc_field concatenate_fields[] = {PC_FIELD(concatenate_params, axis), {0}};

PC_KERNELS({"permute", permute, NULL, permute_fields, sizeof(permute_params)},
           {"concatenate", concatenate, NULL, concatenate_fields, sizeof(concatenate_params)});
