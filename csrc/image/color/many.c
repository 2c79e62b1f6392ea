// channel_extract and channel_combine for more than four channels.
//
// Build: VBMI and VNNI
#include "image/color/channels.h"
#include "image/image.h"

enum { CHUNK = 512, GROUP = 4 };

typedef struct {
  int64_t channel;
} pick_params;

static const pc_field FIELDS[] = {PC_FIELD(pick_params, channel), {0}};

PC_INLINE void copy_each(int64_t bytes, uint8_t *to, int64_t to_step, const uint8_t *from,
                         int64_t from_step, int64_t count) {
#pragma GCC unroll 4
  for (; count > 0; count--, to += to_step, from += from_step)
    memcpy(to, from, bytes);
}

PC_FUNCTION(copy_spaced, int64_t bytes, uint8_t *to, int64_t to_step, const uint8_t *from,
            int64_t from_step, int64_t count) {
#pragma GCC unroll 6
  for (int power = 0; power < 6; power++)
    if (bytes == 1 << power)
      return copy_each(1 << power, to, to_step, from, from_step, count);
  for (; count > 0; count--, to += to_step, from += from_step)
    copy_short(to, from, bytes);
}

static uint8_t *pixel_at(const pc_view *image, int64_t y, int64_t x) {
  return (uint8_t *)pc_row(image, y) + x * pc_pixel_size(image);
}

static void pick(const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0];
  const int64_t size = in->itemsize, skipped = ((const pick_params *)job->params)->channel * size;
  const int64_t left = window->start[1];
  for (int64_t y = window->start[0]; y < window->stop[0]; y++)
    copy_spaced(size, pixel_at(job->out[0], y, left), size, pixel_at(in, y, left) + skipped,
                pc_pixel_size(in), window->stop[1] - left);
}

// The inputs are planes, or images that hold some of the channels each. Planes are joined in
// groups first, which are then copied as one item.
static void stack_chunk(const pc_job *job, int64_t y, int64_t x, int count) {
  const int size = job->out[0]->itemsize, step = pc_pixel_size(job->out[0]);
  const bool are_planes = pc_channels(job->out[0]) == job->inputs;
  uint8_t *to = pixel_at(job->out[0], y, x);
  for (int i = 0, members; i < job->inputs; i += members) {
    uint8_t *planes[GROUP] = {pixel_at(job->in[i], y, x)}, joined[CHUNK * GROUP * 8];
    members = are_planes && count % BLOCK == 0 ? pc_min(job->inputs - i, GROUP) : 1;
    for (int k = 1; k < members; k++)
      planes[k] = pixel_at(job->in[i + k], y, x);
    if (members > 1)
      join_channels(joined, planes, members, size, count * size, false);
    const int64_t bytes = members * pc_pixel_size(job->in[i]);
    copy_spaced(bytes, to, step, members > 1 ? joined : planes[0], bytes, count);
    to += bytes;
  }
}

static void stack(const pc_job *job, const pc_window *window) {
  for (int64_t y = window->start[0]; y < window->stop[0]; y++)
    for (int64_t x = window->start[1], count; x < window->stop[1]; x += count) {
      count = pc_min(CHUNK, window->stop[1] - x);
      count -= count > BLOCK ? count % BLOCK : 0;
      stack_chunk(job, y, x, count);
    }
}

PC_KERNELS({"channel_pick", pick, NULL, FIELDS, sizeof(pick_params)}, {"channel_stack", stack});
