// Build: 32-byte vectors
#include "image/regions/bit_mask.h"
#include "image/regions/clear_pixels.h"
#include "simd/mask_bits.h"

// A smaller band would spend too much of its time on the seam with the next.
enum { LEAST_BAND_ROWS = 32, LEAST_BAND_PIXELS = 1 << 15 };

PC_INLINE uint64_t word_of(const char *pixels, int size) {
  vint is_clear[MASK_VECTORS];
  for (int v = 0; v < MASK_VECTORS; v++)
    is_clear[v] = clear_pixels(pixels + v * U8_LANES * size, size);
  return ~mask_bits(is_clear);
}

// The pixels after the row's whole words.
PC_INLINE uint64_t last_word_of(const char *row, int64_t width, int size) {
  const int64_t rest = width & (WORD_BITS - 1);
  if (!rest)
    return 0;
  if (width > rest)
    return word_of(row + (width - WORD_BITS) * size, size) >> (WORD_BITS - rest);
  char padded[WORD_BITS * sizeof(int64_t)];
  memset(padded, 0, WORD_BITS * size);
  memcpy(padded, row, rest * size);
  return word_of(padded, size);
}

// Clears the words of a blank start of bytes, which is quicker than making them, and returns their
// number.
PC_INLINE int64_t skip_blank_start(uint64_t *bits, const char *row, int64_t words) {
  enum { STEP = 2 };
  int64_t w = 0;
  for (; w + STEP <= words; w += STEP) {
    vint any = v_zero();
    for (int at = 0; at < STEP * WORD_BITS; at += VECTOR_BYTES)
      any = v_or(any, v_load(row + w * WORD_BITS + at));
    if (v_any(any))
      break;
    memset(bits + w, 0, STEP * sizeof *bits);
  }
  return w;
}

// Returns how many runs the row has.
PC_INLINE int32_t pack_row(uint64_t *bits, uint64_t *summary, const char *row, int64_t width,
                           int size) {
  const int64_t whole = width / WORD_BITS;
  int64_t edges = 0;
  uint64_t before = 0;
  for (int64_t first = 0; first <= whole; first += WORD_BITS) {
    const int64_t stop = pc_min(first + WORD_BITS, whole);
    int64_t w = first;
    if (size == 1 && !before)
      w += skip_blank_start(bits + first, row + first * WORD_BITS, stop - first);
    uint64_t changing = 0;
    for (uint64_t own = 1ull << w % WORD_BITS; w < stop; before = bits[w++], own <<= 1) {
      bits[w] = word_of(row + w * WORD_BITS * size, size);
      const uint64_t changes = bits[w] ^ left_neighbours(bits[w], before);
      edges += count_bits(changes), changing |= own & -(uint64_t)(changes != 0);
    }
    summary[first / WORD_BITS] = changing;
  }
  bits[whole] = last_word_of(row, width, size);
  const uint64_t changes = bits[whole] ^ left_neighbours(bits[whole], before);
  summary[whole / WORD_BITS] |= (uint64_t)(changes != 0) << whole % WORD_BITS;
  return (edges + count_bits(changes)) / 2;
}

PC_INLINE void pack_rows(const bit_mask *mask, int64_t band, int size) {
  for (int64_t y = top_of_band(mask, band), bottom = top_of_band(mask, band + 1); y < bottom; y++)
    mask->first_run[y + 1] = pack_row(mask->bits + y * mask->words, summary_of_row(mask, y),
                                      pc_row(mask->job->in[0], y), mask->width, size);
}

PC_FUNCTION(pack_band, void *context, int64_t band, void *scratch) {
  (void)scratch;
  const bit_mask *mask = context;
  switch (mask->job->in[0]->itemsize) {
  case 1:
    return pack_rows(mask, band, 1);
  case 2:
    return pack_rows(mask, band, 2);
  case 4:
    return pack_rows(mask, band, 4);
  default:
    return pack_rows(mask, band, 8);
  }
}

static bit_mask shaped_like(const pc_job *job) {
  const pc_view *view = job->in[0];
  const int64_t pixels = pc_size(view);
  const int64_t height = pixels ? view->shape[0] : 0, width = pixels ? view->shape[1] : 0;
  const int64_t bands = pc_min(height / LEAST_BAND_ROWS, pixels / LEAST_BAND_PIXELS);
  return (bit_mask){job, height, width, width / WORD_BITS + 1, pc_clamp(bands, 1, MOST_BANDS)};
}

// The clear words above the first row, and those below the last.
static int64_t margin_of(const bit_mask *mask) { return mask->words + 1; }

int64_t bit_mask_bytes(const pc_job *job) {
  const bit_mask mask = shaped_like(job);
  const int64_t words = mask.height * (mask.words + summary_words(&mask)) + 2 * margin_of(&mask);
  return pc_round_up(words * sizeof(uint64_t) + (mask.height + 1) * sizeof(int32_t), PC_ALIGNMENT);
}

bit_mask pack_mask(const pc_job *job) {
  bit_mask mask = shaped_like(job);
  const int64_t margin = margin_of(&mask);
  mask.bits = (uint64_t *)job->scratch + margin;
  uint64_t *below = mask.bits + mask.height * mask.words;
  memset(job->scratch, 0, margin * sizeof(uint64_t));
  memset(below, 0, margin * sizeof(uint64_t));
  mask.summaries = below + margin;
  mask.first_run = (int32_t *)summary_of_row(&mask, mask.height);
  pc_fork(job, mask.bands, pack_band, &mask);
  int32_t runs = mask.first_run[0] = 0;
  for (int64_t y = 1; y <= mask.height; y++)
    mask.first_run[y] = runs += mask.first_run[y];
  return mask;
}
