// A mask as one bit for each pixel, with its runs counted. A run is a stretch of set pixels in a
// row.
#pragma once

#include "simd/simd.h"

enum { WORD_BITS = 64, MOST_BANDS = 256 };

// Each row ends in at least one clear bit, and clear rows lie above and below, so every pixel's
// eight neighbours can be read.
typedef struct {
  const pc_job *job; // whose first input is the mask
  int64_t height, width;
  int64_t words; // in a row
  int64_t bands; // of rows, for threads. They depend only on the shape, and so do float sums
  uint64_t *bits;
  uint64_t *summaries; // for each row, a bit for each word in which a run starts or stops
  int32_t *first_run;  // for each row, how many runs lie above it; and at last, how many in all
} bit_mask;

// How much `pack_mask` takes, at the start of the job's scratch.
int64_t bit_mask_bytes(const pc_job *job) PC_SYMBOL(bit_mask_bytes);
bit_mask pack_mask(const pc_job *job) PC_SYMBOL(pack_mask);

PC_INLINE int64_t most_runs_in_row(const pc_job *job) {
  return job->in[0]->shape[0] ? pc_divide_up(job->in[0]->shape[1], 2) : 0;
}

PC_INLINE const uint64_t *bits_of_row(const bit_mask *mask, int64_t y) {
  return mask->bits + y * mask->words;
}

PC_INLINE int64_t summary_words(const bit_mask *mask) {
  return pc_divide_up(mask->words, WORD_BITS);
}

PC_INLINE uint64_t *summary_of_row(const bit_mask *mask, int64_t y) {
  return mask->summaries + y * summary_words(mask);
}

PC_INLINE int32_t runs_in_row(const bit_mask *mask, int64_t y) {
  return mask->first_run[y + 1] - mask->first_run[y];
}

PC_INLINE int64_t top_of_band(const bit_mask *mask, int64_t band) {
  return pc_share(mask->height, band, mask->bands);
}

// For each pixel of a word, its left neighbour.
PC_INLINE uint64_t left_neighbours(uint64_t word, uint64_t word_before) {
  return word << 1 | word_before >> (WORD_BITS - 1);
}

// The bits from a pixel on, counted from `bits`. Nine of them are valid.
PC_INLINE unsigned bits_from(const uint64_t *bits, int64_t pixel) {
  uint16_t pair;
  memcpy(&pair, (const char *)bits + (pixel >> 3), sizeof pair);
  return pair >> (pixel & 7);
}

// Without an instruction for it, the built-in is a call.
PC_INLINE int count_bits(uint64_t word) {
#if defined(PC_SSE4)
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
#else
  return __builtin_popcountll(word);
#endif
}
