// Finds the blocks of sliced rows whose values repeat an earlier block's, as most do on a grid with
// constant coefficients. A product that reads the earlier ones finds them in the cache.
//
// The inputs are the layout's values and blocks. The outputs are where each block may take its
// values from, and a hash table to work in, whose length is a power of two.
//
// Build: 32-byte vectors
#include <string.h>

#include "sparse/slices.h"

enum { LANES = 4 };

// Equal hashes are only a hint, so the last few bytes may be left out.
static uint64_t hash_of(const char *bytes, int64_t size) {
  const uint64_t odd = 0x9E3779B97F4A7C15;
  uint64_t lanes[LANES] = {0}, hash = size;
  for (int64_t at = 0; at + (int64_t)sizeof(lanes) <= size; at += sizeof(lanes))
    for (int k = 0; k < LANES; k++) {
      uint64_t word;
      memcpy(&word, bytes + at + k * sizeof(word), sizeof(word));
      lanes[k] = (lanes[k] ^ lanes[k] >> 32 ^ word) * odd;
    }
  for (int k = 0; k < LANES; k++)
    hash = (hash ^ hash >> 32 ^ lanes[k]) * odd;
  return hash >> 32;
}

PC_FUNCTION(share_blocks, const pc_job *job, const pc_window *window) {
  (void)window;
  const char *values = job->in[0]->data;
  const block_start *blocks = (const block_start *)job->in[1]->data;
  int64_t *sources = (int64_t *)job->out[0]->data, *table = (int64_t *)job->out[1]->data;
  const int64_t itemsize = job->in[0]->itemsize, slots = job->out[1]->shape[0];
  memset(table, -1, slots * sizeof(int64_t));
  for (int64_t index = 0; index < job->out[0]->shape[0]; index++) {
    const int64_t start = blocks[index].value, count = blocks[index + 1].value - start;
    int64_t *slot = table + (hash_of(values + start * itemsize, count * itemsize) & (slots - 1));
    const bool repeats =
        *slot >= 0 && count &&
        !memcmp(values + *slot * itemsize, values + start * itemsize, count * itemsize);
    sources[index] = *slot = repeats ? *slot : start;
  }
}

PC_KERNELS({"share_blocks", share_blocks});
