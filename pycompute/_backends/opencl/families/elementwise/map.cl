// The element-wise driver: out = FUNCTION(a, b, c), on rows of pixels with CHANNELS elements each.
//
// A work-item makes PACKS packs of PIXELS pixels. Each operand is DENSE along the row, or else is
// read one element at a time; its MOVES says which strides are not 0, so repeats are read once.
#include "elementwise/functions.cl"
#include "packs.cl"

#define LANES (PIXELS * CHANNELS)
enum { MOVES_BY_CHANNEL = 1, MOVES_BY_PIXEL = 2, DENSE = 4, IS_NUMBER = 8 };

#define ELEMENT(type, t, moves, pixel, channel)                                                    \
  ((moves) & IS_NUMBER ? NUMBER_OF(type, t)                                                        \
                       : *AT4(type, t, (moves) & MOVES_BY_CHANNEL ? channel : 0,                   \
                              (moves) & MOVES_BY_PIXEL ? pixel : 0, row, plane))
#define FIRST(pack) (start + (pack) * (long)get_global_size(0) * PIXELS)
// The margin keeps the whole words that load_words reads inside the row.
#define IS_WHOLE(pack)                                                                             \
  (PIXELS > 1 && FIRST(pack) >= margin && FIRST(pack) + PIXELS + margin <= width)

#define LOAD(type, t, moves)                                                                       \
  PACK(type, LANES) t[PACKS];                                                                      \
  UNROLLED_FOR (int p = 0; p < PACKS; p++) {                                                       \
    if (IS_WHOLE(p) && (moves) & DENSE && LANES * sizeof(type) % 4 == 0)                           \
      load_words(t[p].words, AT4(type, t, 0, FIRST(p), row, plane), sizeof(t[p].lanes));           \
    else if (IS_WHOLE(p))                                                                          \
      UNROLLED_FOR (int k = 0; k < LANES; k++)                                                     \
        t[p].lanes[k] = ELEMENT(type, t, moves, FIRST(p) + k / CHANNELS, k % CHANNELS);            \
  }

#if INPUTS == 1
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES)
#elif INPUTS == 2
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES), each(B, b, B_MOVES)
#else
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES), each(B, b, B_MOVES), each(C, c, C_MOVES)
#endif
#define ARGUMENT(type, t, moves) TENSOR4(t)
#define LANE(type, t, moves) t[p].lanes[k]
#define ONE(type, t, moves) ELEMENT(type, t, moves, pixel, channel)

kernel void map(FOR_EACH_INPUT(ARGUMENT), TENSOR4(out), long width, long rows, long planes,
                long margin, NUMBER scale, NUMBER offset) {
  const long row = IS_FLAT ? 0 : get_global_id(1), plane = IS_FLAT ? 0 : get_global_id(2);
  if (get_global_id(1) >= rows || get_global_id(2) >= planes)
    return;
  // Start where the output's words are aligned, and so usually the inputs' too.
  const long skew =
      CHANNELS > 1 ? 0 : (size_t)AT4(OUT, out, 0, 0, row, plane) / sizeof(OUT) % PIXELS;
  const long start = get_global_id(0) * PIXELS - skew;
  const numbers given = {scale, offset};
  LOAD(A, a, A_MOVES)
#if INPUTS > 1
  LOAD(B, b, B_MOVES)
#endif
#if INPUTS > 2
  LOAD(C, c, C_MOVES)
#endif
  UNROLLED_FOR (int p = 0; p < PACKS; p++) {
    if (IS_WHOLE(p)) {
      PACK(OUT, LANES) out;
      UNROLLED_FOR (int k = 0; k < LANES; k++)
        out.lanes[k] = FUNCTION(FOR_EACH_INPUT(LANE), given);
      store_words(AT4(OUT, out, 0, FIRST(p), row, plane), out.words, sizeof(out.lanes));
      continue;
    }
    ROLLED_FOR (long pixel = max(FIRST(p), 0L); pixel < min(FIRST(p) + PIXELS, width); pixel++)
      for (int channel = 0; channel < CHANNELS; channel++)
        *AT4(OUT, out, channel, pixel, row, plane) = FUNCTION(FOR_EACH_INPUT(ONE), given);
  }
}
