// Many points of a small source lie at its edge. In a copy with a frame of the border value, they
// can be read as all others are.
#pragma once

#include "image/geometry/sample.h"

enum { FRAME = 2, MOST_FRAMED_BYTES = 256 << 10 };

PC_INLINE int64_t frame_stride(const pc_view *source) {
  return (source->shape[1] + 2 * FRAME) * pc_pixel_size(source);
}

// The scratch that the copy takes, or 0 if there is to be none. A float must not be mixed with the
// border value where it lies wholly outside, since the sum would be rounded.
PC_INLINE int64_t frame_bytes(const pc_job *job) {
  const pc_view *source = job->in[SOURCE];
  const int64_t bytes = (source->shape[0] + 2 * FRAME) * frame_stride(source) + VECTOR_BYTES;
  const bool constant = ((const sample_params *)job->params)->border == PC_CONSTANT;
  return constant && split_of(job) != SPLIT_REAL && bytes <= MOST_FRAMED_BYTES
             ? pc_round_up(bytes, VECTOR_BYTES)
             : 0;
}

PC_INLINE bool frame_pays(const pc_job *job, int64_t points_wanted) {
  return job->needs->scratch && job->needs->scratch <= 8 * points_wanted;
}

// Returns the copy's first pixel.
PC_INLINE const char *copy_into_frame(const pc_job *job, vint blank) {
  const pc_view *source = job->in[SOURCE];
  const int64_t stride = frame_stride(source), size = pc_pixel_size(source);
  char *const frame = job->scratch, *const origin = frame + FRAME * (stride + size);
  for (int64_t at = 0, bytes = job->needs->scratch; at < bytes; at += VECTOR_BYTES)
    v_store(frame + at, blank);
  for (int64_t y = 0; y < source->shape[0]; y++)
    copy_short(origin + y * stride, pc_row(source, y), source->shape[1] * size);
  return origin;
}
