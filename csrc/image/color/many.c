// channel_extract and channel_combine for more than four channels.
//
// Build: VBMI and VNNI
#include "image/color/channels.h"
#include "image/image.h"

enum { CHUNK = 256, GROUP = 4 };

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

// Up to four groups of channels, each of which is one wider item, take two rounds of the usual
// shuffles. Returns the channels in a group, or 0.
static int even_groups(int channels, int size) {
  for (int members = 2; members <= GROUP; members *= 2)
    if (channels % members == 0 && channels > members && channels <= GROUP * members &&
        members * size <= 8)
      return members;
  return 0;
}

static void pick_chunk(const pc_job *job, int64_t y, int64_t x, int count) {
  const int channel = ((const pick_params *)job->params)->channel, size = job->in[0]->itemsize;
  const int channels = pc_channels(job->in[0]), members = even_groups(channels, size);
  uint8_t *to = pixel_at(job->out[0], y, x), group[CHUNK * 8];
  const uint8_t *from = pixel_at(job->in[0], y, x);
  if (members && count % BLOCK == 0) {
    extract_channel(group, from, channels / members, channel / members, members * size,
                    count * members * size, false);
    extract_channel(to, group, members, channel % members, size, count * size, false);
  } else {
    copy_spaced(size, to, size, from + channel * size, channels * size, count);
  }
}

// The inputs are planes, or images that hold some of the channels each. Planes are joined in groups
// first, which are then moved as one item.
static void stack_chunk(const pc_job *job, int64_t y, int64_t x, int count) {
  const int size = job->out[0]->itemsize, step = pc_pixel_size(job->out[0]);
  const bool joins = pc_channels(job->out[0]) == job->inputs && count % BLOCK == 0;
  const int even = joins ? even_groups(job->inputs, size) : 0, most = even    ? even
                                                                      : joins ? GROUP
                                                                              : 1;
  uint8_t *to = pixel_at(job->out[0], y, x), joined[CHUNK * GROUP * 8], *groups[GROUP];
  for (int first = 0; first < job->inputs; first += most) {
    const int members = pc_min(job->inputs - first, most);
    const int64_t bytes = members * pc_pixel_size(job->in[first]);
    uint8_t *planes[GROUP], *group = joined + (even ? first * size * count : 0);
    for (int k = 0; k < members; k++)
      planes[k] = pixel_at(job->in[first + k], y, x);
    if (members > 1)
      join_channels(group, planes, members, size, count * size, false);
    if (even) {
      groups[first / even] = group;
    } else {
      copy_spaced(bytes, to, step, members > 1 ? group : planes[0], bytes, count);
      to += bytes;
    }
  }
  if (even)
    join_channels(to, groups, job->inputs / even, even * size, count * even * size, false);
}

typedef void chunk_mover(const pc_job *job, int64_t y, int64_t x, int count);

// Only a row's last chunk may be no whole blocks.
static void walk_chunks(const pc_job *job, const pc_window *window, chunk_mover *move) {
  for (int64_t y = window->start[0]; y < window->stop[0]; y++)
    for (int64_t x = window->start[1], count; x < window->stop[1]; x += count) {
      count = pc_min(CHUNK, window->stop[1] - x);
      count -= count > BLOCK ? count % BLOCK : 0;
      move(job, y, x, count);
    }
}

static void pick(const pc_job *job, const pc_window *window) {
  walk_chunks(job, window, pick_chunk);
}
static void stack(const pc_job *job, const pc_window *window) {
  walk_chunks(job, window, stack_chunk);
}

PC_KERNELS({"channel_pick", pick, NULL, FIELDS, sizeof(pick_params)}, {"channel_stack", stack});
