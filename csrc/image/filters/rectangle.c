// The mean of a rectangle of floats.
//
// Build: no scheduling
#include "image/filters/rectangle.h"

#include "image/filters/two_pass.h"

// Floats are compared as integer keys, which takes one instruction and lets NaN win.
PC_INLINE bool has_keys(method by) { return by.lanes == PC_F32 && by.kind != MEAN; }

// Turns the bits of floats into integers in the same order, or such integers back.
PC_INLINE vint sortable(vint bits) { return v_xor(bits, u32_shr(i32_sign(bits), 1)); }

// As integers, NaNs lie beyond both infinities. Adding this offset wraps the NaNs at the losing end
// round to the winning end, so that any NaN wins.
PC_INLINE vint key_offset(method by) {
  return i32_splat(by.kind == MINIMUM ? 0x7FFFFF : -0x7FFFFF);
}

PC_INLINE vint load_term(method by, const char *source) {
  return has_keys(by) ? i32_add(sortable(v_load(source)), key_offset(by)) : v_load(source);
}

PC_INLINE vint finished(method by, vint value, vint area) {
  return has_keys(by)      ? sortable(i32_sub(value, key_offset(by)))
         : by.kind == MEAN ? AS_F32(f32_div, value, area)
                           : value;
}

typedef struct {
  method by;
  int size, vectors;
} square;

PC_INLINE void square_step(walker *at, const void *context) {
  const square s = *(const square *)context;
  const int item = lane_size(s.by.lanes);
  UNROLLED (v, s.vectors) {
    vint value;
    UNROLLED (k, s.size) {
      const vint term = load_term(s.by, at->source + k * at->channels * item + v * VECTOR_BYTES);
      value = k ? combine(s.by, value, term) : term;
    }
    value = reduce_down(s.by, at->kept + v * (s.size - 1), s.size, value);
    at->results[v] = finished(s.by, value, f32_bits(f32_splat(s.size * s.size)));
  }
}

PC_INLINE void reduce_square(const stencil_band *band, method by, int size) {
  const int vectors = by.lanes == PC_F32 ? vectors_keeping(size - 1) : 1;
  const int bytes = vectors * VECTOR_BYTES;
  const column shape = {.elements = bytes / lane_size(by.lanes),
                        .source_bytes = bytes,
                        .kept = vectors * (size - 1),
                        .vectors = vectors,
                        .outputs = 1,
                        .long_steps = has_keys(by)};
  walk(band, shape, square_step, &(square){by, size, vectors});
}

PC_INLINE vint fold_rows(method by, const char *const rows[], int64_t count, int64_t at) {
  vint value = load_term(by, rows[0] + at);
  for (int64_t k = 1; k < count; k++)
    value = combine(by, value, load_term(by, rows[k] + at));
  return value;
}

// Each output row has the rows that all share, a few above those, and a few below.
PC_INLINE void reduce_columns(method by, const pc_job *job, const char *const *restrict rows,
                              char *work, int64_t stride, int64_t bytes) {
  enum { LAST = TWO_PASS_ROWS - 1 };
  const int64_t height = ((const stencil_params *)job->params)->height;
  if (height <= LAST) {
    for (int r = 0; r <= LAST; r++)
      OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES)
        v_store(work + r * stride + at, fold_rows(by, rows + r, height, at));
    return;
  }
  OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES) {
    vint upper[TWO_PASS_ROWS], lower;
    upper[LAST] = fold_rows(by, rows + LAST, height - LAST, at);
    UNROLLED (k, LAST)
      upper[LAST - 1 - k] = combine(by, upper[LAST - k], load_term(by, rows[LAST - 1 - k] + at));
    UNROLLED (k, LAST) {
      const vint term = load_term(by, rows[height + k] + at);
      lower = k ? combine(by, lower, term) : term;
      upper[k + 1] = combine(by, upper[k + 1], lower);
    }
    UNROLLED (r, TWO_PASS_ROWS)
      v_store(work + r * stride + at, upper[r]);
  }
}

enum { ACROSS_VECTORS = ACROSS_BYTES / VECTOR_BYTES };

// Takes in `count` steps that lie `apart` bytes from each other.
PC_INLINE void take(method by, vint values[], bool first, const char *source, int64_t count,
                    int64_t apart) {
  if (first)
    UNROLLED (v, ACROSS_VECTORS)
      values[v] = v_load(source + v * VECTOR_BYTES);
  for (int64_t k = first; k < count; k++)
    UNROLLED (v, ACROSS_VECTORS)
      values[v] = combine(by, values[v], v_load(source + k * apart + v * VECTOR_BYTES));
}

PC_INLINE void reduce_line(method by, const two_pass_line *given) {
  const two_pass_line line = *given;
  const side across = split_side(line.width);
  const int64_t height = ((const stencil_params *)line.job->params)->height, pixel = line.pixel;
  const int64_t done = across.runs * across.run, last_run = (line.width - across.run) * pixel;
  const vint area = f32_bits(f32_splat(height * line.width));
  vint values[ACROSS_VECTORS];
  for (int64_t at = 0; at < line.bytes + last_run && across.runs; at += ACROSS_BYTES) {
    take(by, values, true, line.source + at, across.run, pixel);
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line.spare + at + v * VECTOR_BYTES, values[v]);
  }
  OVERLAPPING_STEPS (at, line.bytes, ACROSS_BYTES) {
    fetch(line.next_source, at, ACROSS_BYTES);
    fetch(line.next_out, at, ACROSS_BYTES);
    if (!across.runs) {
      take(by, values, true, line.source + at, line.width, pixel);
    } else {
      take(by, values, true, line.spare + at, across.runs, across.run * pixel);
      // Except in a sum, the last run may overlap the others.
      if (by.kind == MEAN)
        take(by, values, false, line.source + at + done * pixel, line.width - done, pixel);
      else if (done < line.width)
        take(by, values, false, line.spare + at + last_run, 1, 0);
    }
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line.out + at + v * VECTOR_BYTES, finished(by, values[v], area));
  }
}

#define RECTANGLE(name, kind, lanes)                                                               \
  BAND_FILTER(name##_3x3) { reduce_square(band, (method){kind, lanes}, 3); }                       \
  BAND_FILTER(name##_5x5) { reduce_square(band, (method){kind, lanes}, 5); }                       \
  BAND_FILTER(name##_7x7) { reduce_square(band, (method){kind, lanes}, 7); }                       \
  DOWN_FILTER(name##_down) {                                                                       \
    reduce_columns((method){kind, lanes}, job, rows, work, stride, bytes);                         \
  }                                                                                                \
  ACROSS_FILTER(name##_across) { reduce_line((method){kind, lanes}, line); }

RECTANGLE(box_f32, MEAN, PC_F32)

static double mean_tap(const pc_job *job, int output, int axis, int64_t k) {
  (void)output, (void)k;
  const stencil_params *params = job->params;
  return 1.0 / (axis ? params->width : params->height);
}

#define RECTANGLE_KERNEL(name, item, taps)                                                         \
  STENCIL_KERNEL(name, BY_BANDS(name##_3x3, 2 * item, .side = 3, .tap = taps),                     \
                 BY_BANDS(name##_5x5, 4 * item, .side = 5, .tap = taps),                           \
                 BY_BANDS(name##_7x7, 6 * item, .side = 7, .tap = taps),                           \
                 BY_TWO_PASSES(name, .tap = taps))

PC_KERNELS(RECTANGLE_KERNEL(box_f32, 4, mean_tap));
