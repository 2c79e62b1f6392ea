// The element-wise driver: out = FUNCTION(a, b, c), on rows of pixels with CHANNELS elements each.
//
// A work-item makes PIXELS of them. Each operand is DENSE along the row, or else is read one
// element at a time; its MOVES says which of its strides are not 0, so that repeats are read once.
#include "elementwise/functions.cl"
#include "packs.cl"

#define LANES (PIXELS * CHANNELS)
enum { MOVES_BY_CHANNEL = 1, MOVES_BY_PIXEL = 2, DENSE = 4 };

#define ELEMENT(type, t, moves, pixel, channel)                                                    \
  *AT4(type, t, (moves) & MOVES_BY_CHANNEL ? channel : 0, (moves) & MOVES_BY_PIXEL ? pixel : 0,    \
       row, plane)
#define IS_PACKED(type, moves) ((moves) & DENSE && LANES * sizeof(type) % 4 == 0)

#define LOAD(type, t, moves)                                                                       \
  PACK(type, LANES) t;                                                                             \
  if (IS_PACKED(type, moves))                                                                      \
    load_words(t.words, AT4(type, t, 0, first, row, plane), sizeof(t.lanes));                      \
  else                                                                                             \
    UNROLLED_FOR (int k = 0; k < LANES; k++)                                                       \
    t.lanes[k] = ELEMENT(type, t, moves, first + k / CHANNELS, k % CHANNELS)

#if INPUTS == 1
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES)
#elif INPUTS == 2
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES), each(B, b, B_MOVES)
#else
#define FOR_EACH_INPUT(each) each(A, a, A_MOVES), each(B, b, B_MOVES), each(C, c, C_MOVES)
#endif
#define ARGUMENT(type, t, moves) TENSOR4(t)
#define LANE(type, t, moves) t.lanes[k]
#define ONE(type, t, moves) ELEMENT(type, t, moves, pixel, channel)

kernel void map(FOR_EACH_INPUT(ARGUMENT), TENSOR4(out), long width, long rows, long planes,
                long margin, NUMBER scale, NUMBER offset) {
  const long row = get_global_id(1), plane = get_global_id(2);
  long first = get_global_id(0) * PIXELS;
  // Start where the output's words are aligned, and so usually the inputs' too.
  if (CHANNELS == 1)
    first -= (size_t)AT4(OUT, out, 0, 0, row, plane) / sizeof(OUT) % PIXELS;
  if (first >= width || row >= rows || plane >= planes)
    return;
  const numbers given = {scale, offset};
  // The margin keeps the whole words that load_words reads inside the row.
  if (PIXELS > 1 && first >= margin && first + PIXELS + margin <= width) {
    LOAD(A, a, A_MOVES);
#if INPUTS > 1
    LOAD(B, b, B_MOVES);
#endif
#if INPUTS > 2
    LOAD(C, c, C_MOVES);
#endif
    PACK(OUT, LANES) out;
    UNROLLED_FOR (int k = 0; k < LANES; k++)
      out.lanes[k] = FUNCTION(FOR_EACH_INPUT(LANE), given);
    store_words(AT4(OUT, out, 0, first, row, plane), out.words, sizeof(out.lanes));
    return;
  }
  for (long pixel = max(first, 0L); pixel < min(first + PIXELS, width); pixel++)
    for (int channel = 0; channel < CHANNELS; channel++)
      *AT4(OUT, out, channel, pixel, row, plane) = FUNCTION(FOR_EACH_INPUT(ONE), given);
}
