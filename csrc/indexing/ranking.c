// Elements that beat the worst of the best so far are collected. Whenever there are twice as many
// as wanted, they are sorted and the worse half goes. So any line takes linear time, and a long one
// is mostly skipped a few vectors at a time. If only a few are wanted, they are kept in order.
// Build: 32-byte vectors
#include "indexing/ranking.h"

#include <math.h>

#include "simd/mask_bits.h"

enum {
  MOST_INSERTED = 40, // more are sorted by digits
  DIGITS = 256,
  BLOCK = 4 * F32_LANES,
};

static const uint64_t TOP_BIT = (uint64_t)1 << 63;

PC_INLINE uint64_t key_of_float(uint64_t bits, bool is_nan, uint64_t used) {
  return (is_nan ? ~(uint64_t)0 : bits ^ (((int64_t)bits >> 63) | TOP_BIT)) & used;
}

// Keys rise with the elements. Adding 0 turns -0 into 0.
PC_INLINE uint64_t key_at(const void *data, pc_dtype dtype, int64_t index) {
  if (dtype == PC_F32) {
    const union {
      float value;
      uint32_t bits;
    } x = {((const float *)data)[index] + 0.f};
    return key_of_float((uint64_t)x.bits << 32, isnan(x.value), ~(uint64_t)UINT32_MAX);
  }
  if (dtype == PC_F64) {
    const union {
      double value;
      uint64_t bits;
    } x = {((const double *)data)[index] + 0.};
    return key_of_float(x.bits, isnan(x.value), ~(uint64_t)0);
  }
  return ((const uint64_t *)data)[index] ^ (dtype == PC_I64 ? TOP_BIT : 0);
}

// Puts an item among the sorted ones before `place`.
PC_INLINE void insert(ranked *items, int64_t place, ranked item) {
  for (; place && items[place - 1].key > item.key; place--)
    items[place] = items[place - 1];
  items[place] = item;
}

static void sort_by_insertion(ranked *items, int64_t count) {
  for (int64_t i = 1; i < count; i++)
    insert(items, i, items[i]);
}

// A stable pass for each byte in which the keys differ.
PC_FUNCTION(sort_by_digits, ranked *items, ranked *spare, int64_t count) {
  ranked *from = items, *to = spare;
  uint64_t differing = 0;
  for (int64_t i = 0; i < count; i++)
    differing |= items[i].key ^ items[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    if (!(uint8_t)(differing >> shift))
      continue;
    uint32_t places[DIGITS] = {0};
    for (int64_t i = 0; i < count; i++)
      places[(uint8_t)(from[i].key >> shift)]++;
    for (uint32_t digit = 0, before = 0; digit < DIGITS; digit++)
      before += places[digit], places[digit] = before - places[digit];
    for (int64_t i = 0; i < count; i++)
      to[places[(uint8_t)(from[i].key >> shift)]++] = from[i];
    ranked *const sorted = to;
    to = from, from = sorted;
  }
  if (from != items)
    memcpy(items, from, count * sizeof *items);
}

static void sort(ranked *items, ranked *spare, int64_t count) {
  count <= MOST_INSERTED ? sort_by_insertion(items, count) : sort_by_digits(items, spare, count);
}

// A bit for each of MASK_BYTES floats that may beat the bound: NaN is left to the keys.
PC_INLINE uint64_t contenders(const float *x, float bound, bool largest) {
  const vf32 factor = f32_splat(largest ? 1 : -1), limit = f32_splat(largest ? bound : -bound);
  vint losers[MASK_VECTORS];
  for (int v = 0; v < MASK_VECTORS; v++) {
    vint parts[4];
    for (int k = 0; k < 4; k++)
      parts[k] = f32_ge(limit, f32_mul(f32_load(x + v * BLOCK + k * F32_LANES), factor));
    losers[v] =
        v_order(u8_pack_masks(i16_from_i32(parts[0], parts[1]), i16_from_i32(parts[2], parts[3])));
  }
  return ~mask_bits(losers);
}

PC_INLINE int64_t collect(const contest *line, pc_dtype dtype, int64_t wanted, ranked *items) {
  const int64_t length = line->length, room = pc_min(length, 2 * wanted);
  const uint64_t flip = -(uint64_t)line->largest;
  const char *data = line->data, *bound = line->bound;
  uint64_t limit = bound ? key_at(bound, dtype, 0) ^ flip : 0;
  const bool are_few = wanted <= MOST_INSERTED;
  int64_t count = 0;
  for (int64_t first = 0; first < length; first += MASK_BYTES) {
    uint64_t bits = ~(uint64_t)0 >> pc_max(first + MASK_BYTES - length, 0);
    if (dtype == PC_F32 && bound && !~bits)
      bits = contenders((const float *)data + first, *(const float *)bound, line->largest);
    for (; bits; bits &= bits - 1) {
      const int64_t index = first + __builtin_ctzll(bits);
      const uint64_t key = key_at(data, dtype, index) ^ flip;
      if (bound && key >= limit)
        continue;
      if (are_few) {
        count += count < wanted;
        insert(items, count - 1, (ranked){key, index});
        if (count < wanted)
          continue;
      } else {
        items[count++] = (ranked){key, index};
        if (count < 2 * wanted)
          continue;
        sort(items, items + room, count);
      }
      count = wanted, limit = items[wanted - 1].key;
      bound = data + items[wanted - 1].index * (dtype == PC_F32 ? 4 : 8);
    }
  }
  if (!are_few)
    sort(items, items + room, count);
  return pc_min(count, wanted);
}

const ranked *rank_best(const contest *line, int64_t *count, void *scratch) {
  *count = line->dtype == PC_F32 ? collect(line, PC_F32, *count, scratch)
                                 : collect(line, line->dtype, *count, scratch);
  return scratch;
}
