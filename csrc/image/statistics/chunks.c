#include "image/statistics/chunks.h"

enum { SHORT_ROW = 64 };

static void gather_rows(const pc_view *image, int64_t start, int64_t bytes, uint8_t *buffer) {
  const int64_t row_bytes = image->shape[1] * pc_pixel_size(image);
  for (int64_t y = start / row_bytes, x = start % row_bytes, done = 0; done < bytes; y++, x = 0) {
    const uint8_t *from = (const uint8_t *)pc_row(image, y) + x;
    const int64_t length = pc_min(row_bytes - x, bytes - done);
    if (length <= SHORT_ROW)
      copy_short(buffer + done, from, length);
    else
      memcpy(buffer + done, from, length);
    done += length;
  }
}

static void repeat_pixel(uint8_t *target, int64_t bytes, const uint8_t *pixel, int pixel_size) {
  copy_short(target, pixel, pixel_size);
  for (int64_t done = pixel_size; done < bytes; done *= 2)
    copy_short(target + done, target, pc_min(done, bytes - done));
}

uint8_t *copy_padded(const pc_view *image, int64_t start, int64_t bytes, uint8_t *buffer) {
  if (image->stride[0] == image->shape[1] * pc_pixel_size(image))
    memcpy(buffer, (const uint8_t *)pc_row(image, 0) + start, bytes);
  else
    gather_rows(image, start, bytes, buffer);
  const int64_t padding = pc_round_up(bytes, STEP_BYTES) - bytes;
  if (padding)
    repeat_pixel(buffer + bytes, padding, buffer, pc_pixel_size(image));
  return buffer;
}

chunk read_chunk(const pc_view *image, int64_t index, uint8_t *buffer) {
  const int64_t row_bytes = image->shape[1] * pc_pixel_size(image), start = index * CHUNK_BYTES;
  const int64_t bytes = pc_min(count_bytes(image) - start, CHUNK_BYTES);
  const int64_t padded = pc_round_up(bytes, STEP_BYTES);
  const uint8_t *data;
  if (bytes == padded && image->stride[0] == row_bytes)
    data = (const uint8_t *)pc_row(image, 0) + start;
  else if (bytes == padded && start % row_bytes + bytes <= row_bytes)
    data = (const uint8_t *)pc_row(image, start / row_bytes) + start % row_bytes;
  else
    data = copy_padded(image, start, bytes, buffer);
  return (chunk){data, bytes, padded};
}
