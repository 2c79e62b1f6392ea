#include "image/statistics/blocks.h"

#include <string.h>

#include "image/pixel_types.h"

enum { LONGEST_ALIGNED_PERIOD = 1024 }; // values; a longer pixel wastes little of its last step

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  return a ? greatest_common_divisor(b % a, a) : b;
}

block_plan plan_blocks(const pc_view *image, pc_dtype type, int size, int step, int64_t least_rows,
                       int64_t bytes) {
  const int64_t channels = pc_channels(image), values = pc_size(image);
  int64_t period = step / greatest_common_divisor(channels, step) * channels;
  if (period > LONGEST_ALIGNED_PERIOD)
    period = pc_max(LONGEST_ALIGNED_PERIOD / channels, 1) * channels;
  const int64_t wanted = pc_max(least_rows, bytes / size / period);
  const int64_t rows = pc_round_up(pc_min(wanted, pc_divide_up(values, period)), 2);
  return (block_plan){image, type, size, step, period, rows, pc_divide_up(values, rows * period)};
}

block read_block(const block_plan *plan, int64_t index, char *buffer) {
  const pc_view *image = plan->image;
  const int64_t channels = pc_channels(image), size = plan->size;
  int64_t length = image->shape[1] * channels; // of a row; a dense image is one long row
  const int64_t values = length * image->shape[0], start = index * plan->rows * plan->period;
  if (image->stride[0] == length * image->itemsize)
    length = values;
  const int64_t count = pc_min(values - start, plan->rows * plan->period);
  const int64_t rows = pc_round_up(pc_divide_up(count, plan->period), 2);
  const int64_t reach = (rows - 1) * plan->period + pc_round_up(plan->period, plan->step);
  int64_t y = start / length, x = start % length;
  if (image->dtype == plan->type && x + reach <= length)
    return (block){(const char *)pc_row(image, y) + x * size, count / channels, rows};

  for (int64_t done = 0, part; done < count; done += part, y++, x = 0) {
    part = pc_min(length - x, count - done);
    convert_pixels(buffer + done * size, plan->type,
                   (const char *)pc_row(image, y) + x * image->itemsize, image->dtype, part);
  }
  char *padding = buffer + count * size;
  const int64_t bytes = (reach - count) * size, pixel_size = channels * size;
  memcpy(padding, buffer, pc_min(pixel_size, bytes));
  for (int64_t done = pixel_size; done < bytes; done *= 2)
    memcpy(padding + done, padding, pc_min(done, bytes - done));
  return (block){buffer, count / channels, rows};
}
