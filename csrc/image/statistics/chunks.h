// Reads an image in raster order as dense chunks that stay in the first-level cache. They depend on
// its shape alone, so a reduction sees neither rows nor strides, and its loop has no tail.
#pragma once

#include "image/image.h"
#include "image/statistics/words.h"

enum {
  STEP_BYTES = 384, // whole pixels of 1 to 4 channels, and three or four vectors at a time
  CHUNK_BYTES = 32 * STEP_BYTES,
  MAX_PARTS = 256,
  PARTS_PER_THREAD = 4,
  LONG_PART = 256, // chunks; each part has its own set-up, so only long ones are worth splitting
};

typedef struct {
  const uint8_t *data;
  int64_t bytes;
  int64_t padded; // to whole steps, with copies of the chunk's first pixel
} chunk;

// The chunks that one task reads.
typedef struct {
  int64_t first, stop;
} chunk_range;

// The image with each channel of a pixel as a pixel of its own.
PC_INLINE pc_view as_values(const pc_view *image) {
  pc_view values = *image;
  values.ndim = 2, values.shape[1] *= pc_channels(image), values.stride[1] = image->itemsize;
  return values;
}

PC_INLINE int64_t count_bytes(const pc_view *image) {
  return image->shape[0] * image->shape[1] * pc_pixel_size(image);
}

PC_INLINE int64_t count_chunks(const pc_view *image) {
  return pc_divide_up(count_bytes(image), CHUNK_BYTES);
}

// For reductions whose result does not depend on where they are cut.
PC_INLINE int64_t parts_for_threads(const pc_job *job) {
  const int64_t chunks = count_chunks(job->in[0]), threads = job->threads;
  const int64_t each =
      threads > 1 ? pc_clamp(chunks / threads / LONG_PART, 1, PARTS_PER_THREAD) : 1;
  return pc_min(pc_min(threads * each, MAX_PARTS), chunks);
}

PC_INLINE chunk_range chunks_of_part(const pc_view *image, int64_t part, int64_t parts) {
  const int64_t chunks = count_chunks(image);
  return (chunk_range){pc_share(chunks, part, parts), pc_share(chunks, part + 1, parts)};
}

// Copies up to a chunk's worth from byte `start` of the pixels, and pads it as a chunk is padded.
uint8_t *copy_padded(const pc_view *image, int64_t start, int64_t bytes, uint8_t *buffer)
    PC_SYMBOL(copy_padded);

// Copies into `buffer`, of CHUNK_BYTES, only what is not dense already or needs padding.
chunk read_chunk(const pc_view *image, int64_t index, uint8_t *buffer) PC_SYMBOL(read_chunk);
