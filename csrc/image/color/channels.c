// channel_extract and channel_combine for up to four channels.
//
// Build: VBMI and VNNI
#include "image/color/channels.h"

typedef struct {
  plane_params planes;
  int64_t channels;
  int64_t channel; // to extract
} channel_params;

static const pc_field FIELDS[] = {
    PLANE_FIELDS, PC_FIELD(channel_params, channels), PC_FIELD(channel_params, channel), {0}};

// Calls an inline function with a first argument that the compiler knows.
#define WITH_KNOWN_SIZE(function, size, ...)                                                       \
  ((size) == 1   ? function(1, __VA_ARGS__)                                                        \
   : (size) == 2 ? function(2, __VA_ARGS__)                                                        \
   : (size) == 4 ? function(4, __VA_ARGS__)                                                        \
                 : function(8, __VA_ARGS__))

PC_INLINE void extract_one(int size, int count, int channel, uint8_t *to, const uint8_t *from,
                           int64_t bytes, bool streams) {
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    vint channels[4];
    prefetch_block(from + at * count, count);
    load_channels(channels, from + at * count, count, size);
    store_or_stream(to + at, channels[channel], streams);
  }
}

// A loop for each channel does only that channel's shuffles.
PC_INLINE void extract(int size, int count, int channel, uint8_t *to, const uint8_t *from,
                       int64_t bytes, bool streams) {
#pragma GCC unroll 4
  for (int known = 2; known <= 4; known++)
#pragma GCC unroll 4
    for (int c = 0; c < 4; c++)
      if (c < known && known == count && c == channel)
        extract_one(size, known, c, to, from, bytes, streams);
}

void extract_channel(uint8_t *to, const uint8_t *from, int count, int channel, int size,
                     int64_t bytes, bool streams) {
  WITH_KNOWN_SIZE(extract, size, count, channel, to, from, bytes, streams);
}

PC_FUNCTION(extract_blocks, const void *given, const plane_rows *rows, int64_t start,
            int64_t stop) {
  const channel_params *params = given;
  const int count = params->channels, size = params->planes.pair_bytes[MAX_PLANES] / 2;
  const uint8_t *from = rows->at[SOURCE][0][0] + start * size * count;
  uint8_t *to = rows->at[TARGET][0][0] + start * size;
  const int64_t bytes = (stop - start) * size;
  if (count == 1)
    memcpy(to, from, bytes);
  else
    extract_channel(to, from, count, params->channel, size, bytes, rows->streams);
}

PC_INLINE void split(int size, int count, uint8_t *const *given, const uint8_t *from,
                     int64_t bytes) {
  uint8_t *const planes[] = {given[0], given[1], given[2]}; // which no store can change
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    vint channels[4];
    prefetch_block(from + at * count, count);
    load_channels(channels, from + at * count, count, size);
    for (int c = 0; c < 3; c++)
      v_store(planes[c] + at, channels[c]);
  }
}

void split_colors(uint8_t *const *planes, const uint8_t *from, int count, int size, int64_t bytes) {
  if (count == 3)
    WITH_KNOWN_SIZE(split, size, 3, planes, from, bytes);
  else
    WITH_KNOWN_SIZE(split, size, 4, planes, from, bytes);
}

PC_INLINE void join(int size, int count, uint8_t *to, uint8_t *const *given, int64_t bytes,
                    bool streams) {
  const uint8_t *planes[4]; // which no store can change
  for (int c = 0; c < count; c++)
    planes[c] = given[c];
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    vint channels[4];
    for (int c = 0; c < count; c++)
      channels[c] = v_load(planes[c] + at);
    store_channels(to + at * count, channels, count, size, streams);
  }
}

void join_channels(uint8_t *to, uint8_t *const *planes, int count, int size, int64_t bytes,
                   bool streams) {
  if (count == 2)
    WITH_KNOWN_SIZE(join, size, 2, to, planes, bytes, streams);
  else if (count == 3)
    WITH_KNOWN_SIZE(join, size, 3, to, planes, bytes, streams);
  else
    WITH_KNOWN_SIZE(join, size, 4, to, planes, bytes, streams);
}

PC_FUNCTION(combine_blocks, const void *given, const plane_rows *rows, int64_t start,
            int64_t stop) {
  const channel_params *params = given;
  const int count = params->channels, size = params->planes.pair_bytes[0] / 2;
  uint8_t *planes[MAX_PLANES];
  for (int c = 0; c < count; c++)
    planes[c] = rows->at[SOURCE][0][c] + start * size;
  join_channels(rows->at[TARGET][0][0] + start * size * count, planes, count, size,
                (stop - start) * size, rows->streams);
}

static void run(const pc_job *job, const pc_window *window) {
  const channel_params *params = job->params;
  walk_planes(job, window, params->planes.planes[SOURCE] == 1 ? extract_blocks : combine_blocks,
              params);
}

PC_KERNELS({"channel_extract", run, NULL, FIELDS, sizeof(channel_params)},
           {"channel_combine", run, NULL, FIELDS, sizeof(channel_params)});
