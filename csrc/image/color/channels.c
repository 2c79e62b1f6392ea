// channel_extract and channel_combine, for items of 1 or 4 bytes.
//
// Build: VBMI and VNNI
#include "image/color/planes.h"

typedef struct {
  plane_params planes;
  int64_t channels;
  int64_t channel; // to extract
} channel_params;

static const pc_field FIELDS[] = {
    PLANE_FIELDS, PC_FIELD(channel_params, channels), PC_FIELD(channel_params, channel), {0}};

// `start` and `stop` count the bytes of one channel.

PC_INLINE void extract_one(int channel, int count, int size, const plane_rows *rows, int64_t start,
                           int64_t stop) {
  const uint8_t *from = rows->at[SOURCE][0][0];
  uint8_t *to = rows->at[TARGET][0][0];
  const bool streams = rows->streams;
  for (int64_t at = start; at < stop; at += VECTOR_BYTES) {
    vint channels[4];
    prefetch_block(from + at * count, count);
    load_channels(channels, from + at * count, count, size);
    store_or_stream(to + at, channels[channel], streams);
  }
}

// A loop for each channel does only that channel's shuffles.
PC_INLINE void extract(int channel, int count, int size, const plane_rows *rows, int64_t start,
                       int64_t stop) {
#pragma GCC unroll 4
  for (int c = 0; c < count; c++)
    if (c == channel)
      extract_one(c, count, size, rows, start, stop);
}

PC_INLINE void combine(int count, int size, const plane_rows *given, int64_t start, int64_t stop) {
  const plane_rows rows = *given; // which no store can change
  for (int64_t at = start; at < stop; at += VECTOR_BYTES) {
    vint channels[4];
    for (int c = 0; c < count; c++)
      channels[c] = v_load(rows.at[SOURCE][0][c] + at);
    store_channels(rows.at[TARGET][0][0] + at * count, channels, count, size, rows.streams);
  }
}

PC_INLINE void move_channels(int count, int size, const channel_params *params,
                             const plane_rows *rows, int64_t start, int64_t stop) {
  if (params->planes.planes[SOURCE] == 1)
    extract(params->channel, count, size, rows, start, stop);
  else
    combine(count, size, rows, start, stop);
}

PC_INLINE void move_items(int size, const channel_params *params, const plane_rows *rows,
                          int64_t start, int64_t stop) {
  if (params->channels == 1)
    memcpy(rows->at[TARGET][0][0] + start, rows->at[SOURCE][0][0] + start, stop - start);
  else if (params->channels == 2)
    move_channels(2, size, params, rows, start, stop);
  else if (params->channels == 3)
    move_channels(3, size, params, rows, start, stop);
  else
    move_channels(4, size, params, rows, start, stop);
}

PC_FUNCTION(channels_u8, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  move_items(1, params, rows, start, stop);
}
PC_FUNCTION(channels_f32, const void *params, const plane_rows *rows, int64_t start, int64_t stop) {
  move_items(4, params, rows, 4 * start, 4 * stop);
}

static void run(const pc_job *job, const pc_window *window) {
  walk_planes(job, window, job->in[0]->itemsize == 1 ? channels_u8 : channels_f32);
}

PC_KERNELS({"channel_extract", run, NULL, FIELDS, sizeof(channel_params)},
           {"channel_combine", run, NULL, FIELDS, sizeof(channel_params)});
