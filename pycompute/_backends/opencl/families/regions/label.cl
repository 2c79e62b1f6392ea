// Segments that touch are merged into sets. A set's root has its first pixel, so counting the roots
// in order numbers the regions. Each work-item has one word, except in `paint`.
#define SUM uint
#include "regions/segments.cl"
#include "sets.cl"
#include "statistics/groups.cl"

kernel GROUP(ITEMS, 1, 1) void pack(SEGMENTS, TENSOR2(mask), long itemsize) {
  OWN_PLACE;
  if (y >= height)
    return;
  const uint left = column * WORD_BITS;
  const uint word = set_bits(AT2(char, mask, left, y), mask_stride_x, itemsize, width - left);
  WORD_AT(column, y) = word;
  FOR_EACH_BIT(bit, starts_in(word)) {
    const uint node = NODE_AT(left + bit, y);
    START(uint, nodes)[node] = node;
  }
}

// Two rows are merged only at the first pixel of each contact.
kernel GROUP(ITEMS, 1, 1) void join(SEGMENTS, int connectivity) {
  OWN_PLACE;
  const uint word = y < height ? WORD_AT(column, y) : 0;
  if (!word)
    return;
  global uint *parents = START(uint, nodes);
  const bool is_last = column + 1 == ROW_WORDS;
  const uint before = column ? WORD_AT(column - 1, y) : 0;
  if (word & before >> 31)
    merge(parents, NODE_OF(word, column, 0, y), NODE_OF(before, column - 1, 31, y));
  if (!y)
    return;
  const uint up = WORD_AT(column, y - 1), left = word << 1 | before >> 31;
  const uint up_left = up << 1 | (column ? WORD_AT(column - 1, y - 1) >> 31 : 0);
  const uint up_right = up >> 1 | (is_last ? 0 : WORD_AT(column + 1, y - 1) << 31);
  const uint right = word >> 1 | (is_last ? 0 : WORD_AT(column + 1, y) << 31);
  const uint corners = connectivity == 8 ? word & ~up : 0;
  const uint contacts[3] = {corners & up_left & ~left, word & up & ~(left & up_left),
                            corners & up_right & ~right};
  UNROLLED_FOR (int side = 0; side < 3; side++)
    FOR_EACH_BIT(bit, contacts[side]) {
      const uint x = column * WORD_BITS + bit + side - 1, other = x / WORD_BITS;
      merge(parents, NODE_OF(word, column, bit, y),
            NODE_OF(WORD_AT(other, y - 1), other, x % WORD_BITS, y - 1));
    }
}

// Also makes each segment a child of its root.
kernel GROUP(ITEMS, 1, 1) void count_roots(SEGMENTS, TENSOR1(counts)) {
  local uint shared[ITEMS];
  OWN_PLACE;
  uint roots = 0;
  FOR_EACH_BIT(bit, y < height ? starts_in(WORD_AT(column, y)) : 0) {
    const uint node = NODE_AT(column * WORD_BITS + bit, y),
               root = root_of(START(uint, nodes), node);
    if (root == node)
      roots++;
    else
      atomic_min(START(uint, nodes) + node, root);
  }
  FOLD(roots, shared, PLUS);
  if (!get_local_id(0))
    START(uint, counts)[get_group_id(0)] = roots;
}

// One group replaces each count by the sum of those before it.
kernel GROUP(ITEMS, 1, 1) void sum_counts(TENSOR1(counts), long groups, TENSOR1(total)) {
  local uint shared[ITEMS];
  global uint *all = START(uint, counts);
  const long run = (groups + ITEMS - 1) / ITEMS;
  const long first = get_local_id(0) * run, stop = min(first + run, groups);
  uint own = 0, whole;
  for (long group = first; group < stop; group++)
    own += all[group];
  uint sum = sum_before(own, shared, &whole);
  for (long group = first; group < stop; group++) {
    const uint count = all[group];
    all[group] = sum;
    sum += count;
  }
  if (!get_local_id(0))
    *START(long, total) = whole;
}

kernel GROUP(ITEMS, 1, 1) void number_roots(SEGMENTS, TENSOR1(counts)) {
  local uint shared[ITEMS];
  OWN_PLACE;
  uint roots = 0, ignored;
  FOR_EACH_BIT(bit, y < height ? starts_in(WORD_AT(column, y)) : 0) {
    const uint node = NODE_AT(column * WORD_BITS + bit, y);
    roots |= (uint)(START(uint, nodes)[node] == node) << bit;
  }
  uint label = START(uint, counts)[get_group_id(0)] + sum_before(popcount(roots), shared, &ignored);
  FOR_EACH_BIT(bit, roots) {
    START(uint, nodes)[NODE_AT(column * WORD_BITS + bit, y)] = NUMBERED | ++label;
  }
}

kernel void paint(SEGMENTS, TENSOR2(labels)) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  const uint column = x / WORD_BITS, bit = x % WORD_BITS, word = WORD_AT(column, y);
  ROW(int, labels, y)
  [x] = word >> bit & 1 ? label_of(START(uint, nodes), NODE_OF(word, column, bit, y)) : 0;
}
