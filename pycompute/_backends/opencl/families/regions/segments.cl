// A mask as words of bits, the left pixel lowest. A segment is a stretch of set bits in one word.
// No two start side by side, so half the x of its start gives each a node, in raster order.
#include "regions/bits.cl"

// A node holds its parent, until the regions are numbered. Then a root holds NUMBERED and its
// label.
#define NUMBERED 0x80000000u
#define SEGMENTS TENSOR1(bits), TENSOR1(nodes), long width, long height
#define ROW_WORDS (((uint)width + WORD_BITS - 1) / WORD_BITS)
#define WORD_AT(column, y) START(uint, bits)[(y) * ROW_WORDS + (column)]
#define NODE_AT(x, y) ((y) * (((uint)width + 1) / 2) + (x) / 2)
// Of the segment that has this bit of a word.
#define NODE_OF(word, column, bit, y) NODE_AT((column) * WORD_BITS + start_of(word, bit), y)

// Declares the place of the work-item's word.
#define OWN_PLACE                                                                                  \
  const uint y = (uint)get_global_id(0) / ROW_WORDS, column = get_global_id(0) - y * ROW_WORDS
#define FOR_EACH_BIT(bit, word)                                                                    \
  for (uint rest = (word), bit; bit = lowest_bit(rest), rest; rest &= rest - 1)

INLINE uint starts_in(uint word) { return word & ~(word << 1); }

INLINE uint start_of(uint word, uint bit) { return bit - clz(starts_in(word) << (31 - bit)); }

INLINE uint label_of(global const uint *nodes, uint node) {
  const uint held = nodes[node];
  return (held & NUMBERED ? held : nodes[held]) ^ NUMBERED;
}
