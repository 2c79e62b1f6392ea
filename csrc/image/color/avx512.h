// The colour words on AVX-512, whose shuffles take any bytes of two vectors. PLACE has each byte's
// place, from which the compiler works them out.
#pragma once

typedef uint8_t byte_lanes __attribute__((vector_size(64)));
static const byte_lanes PLACE = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                                 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                                 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};

static const __mmask64 ALPHA_PLACES = 0x8888888888888888;

// The `pick_of` words take the bytes at the indices `from`, counted through vectors laid end to
// end.

WORD vint pick_of_one(vint a, byte_lanes from) { return _mm512_permutexvar_epi8((vint)from, a); }

WORD vint pick_of_two(vint a, vint b, byte_lanes from) {
  return _mm512_permutex2var_epi8(a, (vint)from, b);
}

WORD vint pick_of_three(const vint *v, byte_lanes from) {
  return _mm512_mask_permutexvar_epi8(pick_of_two(v[0], v[1], from),
                                      _mm512_movepi8_mask((vint)from), (vint)from, v[2]);
}

// Every fourth byte is 255 instead: the instruction leaves the index where it is masked.
WORD vint pick_with_alpha(vint a, vint b, byte_lanes from) {
  const byte_lanes index = from | (byte_lanes)(PLACE % 4 == 3);
  return _mm512_mask2_permutex2var_epi8(a, (vint)index, ~ALPHA_PLACES, b);
}

// Where a channel's bytes are among `count` interleaved ones.
WORD byte_lanes parting(uint8_t count, uint8_t size, uint8_t channel) {
  return (PLACE / size * count + channel) * size + PLACE % size;
}

// The reverse: where the bytes of interleaved vector k are among the channels.
WORD byte_lanes joining(uint8_t count, uint8_t size, int k) {
  const byte_lanes item = (PLACE + (uint8_t)(64 * k)) / size;
  return item % count * 64 + item / count * size + PLACE % size;
}

// Corrects the indices `from` for a source whose blocks hold their even bytes first and then their
// odd ones, as a pack leaves them.
WORD byte_lanes unwoven(byte_lanes from) { return (from & 0xF0) + from % 16 / 2 + from % 2 * 8; }

WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  vint v[4];
  for (int k = 0; k < count; k++)
    v[k] = v_load(p + 64 * k);
  if (count < 4) {
    for (int c = 0; c < count; c++)
      channels[c] = count == 2 ? pick_of_two(v[0], v[1], parting(2, size, c))
                               : pick_of_three(v, parting(3, size, c));
    return;
  }
  for (int c = 0; c < 4; c += 2) {
    const byte_lanes two = parting(4, size, c) % 128 + PLACE / 32 * (uint8_t)size;
    const vint first = pick_of_two(v[0], v[1], two), second = pick_of_two(v[2], v[3], two);
    channels[c] = _mm512_shuffle_i64x2(first, second, 0x44);
    channels[c + 1] = _mm512_shuffle_i64x2(first, second, 0xEE);
  }
}

WORD void store_channels(uint8_t *p, const vint *c, int count, int size, bool streams) {
  for (int k = 0; k < count; k++) {
    const byte_lanes pairs = joining(2, size, k / 2);
    const vint joined =
        count == 2   ? pick_of_two(c[0], c[1], joining(2, size, k))
        : count == 3 ? pick_of_three(c, joining(3, size, k))
                     : pick_of_two(pick_of_two(c[0], c[1], pairs), pick_of_two(c[2], c[3], pairs),
                                   joining(2, 2 * size, k % 2));
    store_or_stream(p + 64 * k, joined, streams);
  }
}

WORD void u8_store_apart(uint8_t *even, uint8_t *odd, vint a) {
  const vint halves = pick_of_one(a, PLACE % 32 * 2 + PLACE / 32);
  _mm256_storeu_si256((void *)even, _mm512_castsi512_si256(halves));
  _mm256_storeu_si256((void *)odd, _mm512_extracti64x4_epi64(halves, 1));
}

WORD vint u8_weave_i16(vint even, vint odd) {
  return u8_lookup(u8_pack_i16(even, odd), (vint)unwoven(PLACE % 16));
}
WORD vint u8_average(vint a, vint b) { return _mm512_avg_epu8(a, b); }

WORD void store_woven(uint8_t *p, const vint *even, const vint *odd, int count) {
  vint c[3];
  for (int i = 0; i < 3; i++)
    c[i] = u8_pack_i16(even[i], odd[i]);
  for (int k = 0; k < count; k++) {
    const byte_lanes in_pairs = (PLACE / 4 + (uint8_t)(k % 2 * 16)) * 2 + PLACE % 2;
    const byte_lanes in_third = unwoven(PLACE / 4 + (uint8_t)(64 + 16 * k));
    const byte_lanes from = in_pairs + (in_third - in_pairs) * (PLACE % 4 / 2);
    v_store(p + 64 * k,
            count == 3 ? pick_of_three(c, unwoven(joining(3, 1, k)))
                       : pick_with_alpha(pick_of_two(c[0], c[1], unwoven(joining(2, 1, k / 2))),
                                         c[2], from));
  }
}

// See composed.h. Here `pairs[k]` holds the results for the kth quarter of the pixels.
WORD void weigh_pixels(vint *pairs, const uint8_t *p, int count, const uint8_t *w) {
  const byte_lanes channel = PLACE % 4 - PLACE % 4 / 3 * 2; // 0, 1, 2, 1
  const vint weights = i32_splat(w[0] | w[1] << 8 | w[2] << 16 | w[3] << 24);
  for (int k = 0; k < 4; k++) {
    const int start = 16 * count * k, at = pc_min(start, 64 * (count - 1));
    const byte_lanes from = PLACE / 4 * (uint8_t)count + channel + (uint8_t)(start - at);
    pairs[k] = _mm512_maddubs_epi16(pick_of_one(v_load(p + at), from), weights);
  }
}

WORD vint order_weighed(vint bytes) {
  const vint order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_permutexvar_epi32(order, bytes);
}

WORD void copy_pixels(uint8_t *to, int to_count, const uint8_t *from, int from_count, bool swaps,
                      bool streams) {
  vint v[4];
  for (int k = 0; k < from_count; k++)
    v[k] = v_load(from + 64 * k);
  for (int k = 0; k < to_count; k++) {
    const byte_lanes place = PLACE + (uint8_t)(64 * k), channel = place % (uint8_t)to_count;
    const byte_lanes source = place / (uint8_t)to_count * (uint8_t)from_count +
                              (swaps ? channel ^ ((~channel & 1) * 2) : channel);
    const int first = 64 * k / to_count * from_count / 64;
    const vint a = v[first], b = v[pc_min(first + 1, from_count - 1)];
    const byte_lanes near = source - (uint8_t)(64 * first);
    store_or_stream(to + 64 * k,
                    from_count < to_count              ? pick_with_alpha(a, b, near)
                    : from_count == 4 && to_count == 4 ? pick_of_one(a, near)
                    : from_count == 3 && k == 1        ? pick_of_three(v, source)
                                                       : pick_of_two(a, b, near),
                    streams);
  }
}
