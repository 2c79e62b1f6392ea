// The colour words that SSE4 and AVX2 spell alike. PLACE has each byte's place in its block, from
// which the compiler works out the shuffles.
#pragma once

// Interleaves the items of `size` bytes in the first (0) or second (1) half of each block.
WORD vint zip(vint a, vint b, int size, int half) {
  switch (size) {
  case 1:
    return half ? u8_zip1(a, b) : u8_zip0(a, b);
  case 2:
    return half ? i16_zip1(a, b) : i16_zip0(a, b);
  case 4:
    return half ? X86(unpackhi_epi32)(a, b) : X86(unpacklo_epi32)(a, b);
  default:
    return half ? X86(unpackhi_epi64)(a, b) : X86(unpacklo_epi64)(a, b);
  }
}

WORD void zip_four(vint *result, const vint *v, int size) {
  for (int k = 0; k < 4; k++)
    result[k] = zip(zip(v[0], v[1], size, k / 2), zip(v[2], v[3], size, k / 2), 2 * size, k % 2);
}

// The shuffle that brings item `(i * times + plus) % items` of each block to place i.
WORD byte_lanes stepping(uint8_t size, uint8_t times, uint8_t plus) {
  return (PLACE / size * times + plus) * size % 16 + PLACE % size;
}

// Sorts each block's items by channel, for 2 or 4 channels.
WORD vint group_channels(vint a, uint8_t count, uint8_t size) {
  const uint8_t group = 16 / count;
  const byte_lanes item = PLACE % group / size * count + PLACE / group;
  return group == size ? a : u8_lookup(a, (vint)(item * size + PLACE % size));
}

// Takes item i of each block from `v[(turn - i) % 3]`, or with `rising`, from `v[(turn + i) % 3]`.
// A block has 3n + 1 or 3n + 2 items, so of three blocks of pixels, one has a given channel in each
// place.
WORD vint pick_in_turn(const vint *v, uint8_t size, int turn, bool rising) {
  const byte_lanes phase = PLACE / size % 3;
  const vint second = v[(turn + (rising ? 1 : 2)) % 3], third = v[(turn + (rising ? 2 : 1)) % 3];
  return v_select((vint)(phase == 2), third, v_select((vint)(phase == 1), second, v[turn]));
}

WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  vint v[4];
  for (int k = 0; k < count; k++)
    v[k] = load_blocks(p + 16 * k, 16 * count);
  if (count == 3) {
    const int left_over = 16 / size % 3;
    for (int c = 0; c < 3; c++)
      channels[c] = u8_lookup(pick_in_turn(v, size, c * left_over % 3, left_over == 2),
                              (vint)stepping(size, 3, c));
    return;
  }
  if (count == 4 && size == 8) {
    for (int c = 0; c < 4; c++)
      channels[c] = zip(v[c / 2], v[2 + c / 2], 8, c % 2);
    return;
  }
  for (int k = 0; k < count; k++)
    v[k] = group_channels(v[k], count, size);
  if (count == 4)
    zip_four(channels, v, 4);
  else
    for (int c = 0; c < 2; c++)
      channels[c] = zip(v[0], v[1], 8, c);
}

// The shuffle that brings each item of a channel to the place that it has among three channels.
WORD byte_lanes placing(uint8_t size, int channel) {
  enum { THIRD = 11 }; // the inverse of 3, modulo 16
  return stepping(size, THIRD, -channel * THIRD);
}

WORD void store_placed(uint8_t *p, const vint *placed, int size, bool streams) {
  vint v[3];
  for (int k = 0; k < 3; k++)
    v[k] = pick_in_turn(placed, size, k * (16 / size) % 3, true);
  store_blocks(p, v, 3, streams);
}

WORD void store_channels(uint8_t *p, const vint *channels, int count, int size, bool streams) {
  vint v[4];
  if (count == 3) {
    for (int c = 0; c < 3; c++)
      v[c] = u8_lookup(channels[c], (vint)placing(size, c));
    store_placed(p, v, size, streams);
    return;
  }
  if (count == 4 && size == 8)
    for (int k = 0; k < 4; k++)
      v[k] = zip(channels[k % 2 * 2], channels[k % 2 * 2 + 1], 8, k / 2);
  else if (count == 4)
    zip_four(v, channels, size);
  else
    for (int k = 0; k < 2; k++)
      v[k] = zip(channels[0], channels[1], size, k);
  store_blocks(p, v, count, streams);
}

WORD void u8_store_apart(uint8_t *even, uint8_t *odd, vint a) {
  store_halves(even, odd, v_order(group_channels(a, 2, 1)));
}

// `u8_weave_i16` followed by `shuffle`, as a single shuffle.
WORD vint weave_by(vint even, vint odd, byte_lanes shuffle) {
  return u8_lookup(u8_pack_i16(even, odd), (vint)(shuffle / 2 + shuffle % 2 * 8));
}

WORD vint u8_weave_i16(vint even, vint odd) { return weave_by(even, odd, PLACE); }
WORD vint u8_average(vint a, vint b) { return X86(avg_epu8)(a, b); }

WORD void store_woven(uint8_t *p, const vint *even, const vint *odd, int count) {
  vint v[4] = {[3] = u8_splat(255)};
  for (int c = 0; c < 3; c++)
    v[c] = weave_by(even[c], odd[c], count == 3 ? placing(1, c) : PLACE);
  if (count == 3)
    store_placed(p, v, 1, false);
  else
    store_channels(p, v, 4, 1, false);
}

// Shuffles quarter k of each block of pixels, as if it stood at the start of the block.
WORD vint shuffle_quarter(const uint8_t *p, int count, int k, byte_lanes shuffle) {
  const int start = 4 * count * k, at = pc_min(start, 16 * (count - 1));
  return u8_lookup(load_blocks(p + at, 16 * count), (vint)(shuffle + (uint8_t)(start - at)));
}

WORD void weigh_pixels(vint *pairs, const uint8_t *p, int count, const uint8_t *w) {
  const byte_lanes channel = PLACE % 4 - PLACE % 4 / 3 * 2; // 0, 1, 2, 1
  const vint weights = i32_splat(w[0] | w[1] << 8 | w[2] << 16 | w[3] << 24);
  for (int k = 0; k < 4; k++)
    pairs[k] = X86(maddubs_epi16)(
        shuffle_quarter(p, count, k, PLACE / 4 * (uint8_t)count + channel), weights);
}

WORD vint order_weighed(vint bytes) { return bytes; }

// The shuffle that makes four pixels of `to` bytes from four of `from` bytes. It turns the result
// by `turn` bytes.
WORD byte_lanes reordering(uint8_t to, uint8_t from, bool swaps, uint8_t turn) {
  const byte_lanes place = (PLACE - turn) % 16, channel = place % to;
  const byte_lanes chosen = swaps ? channel ^ ((~channel & 1) * 2) : channel;
  return place / to * from + chosen;
}

WORD void copy_pixels(uint8_t *to, int to_count, const uint8_t *from, int from_count, bool swaps,
                      bool streams) {
  vint v[4];
  if (from_count == 4 && to_count == 4) {
    for (int at = 0; at < 4 * VECTOR_BYTES; at += VECTOR_BYTES)
      store_or_stream(to + at, u8_lookup(v_load(from + at), (vint)reordering(4, 4, swaps, 0)),
                      streams);
    return;
  }
  for (int k = 0; k < 4; k++) {
    v[k] = shuffle_quarter(from, from_count, k,
                           reordering(to_count, from_count, swaps, 4 * to_count * k));
    if (to_count == 4)
      v[k] = v_or(v[k], i32_splat(-0x1000000));
  }
  if (to_count == 3) {
    v[0] = X86(blend_epi16)(v[0], v[1], 0xC0);
    v[1] = X86(blend_epi16)(v[1], v[2], 0xF0);
    v[2] = X86(blend_epi16)(v[2], v[3], 0xFC);
  }
  store_blocks(to, v, to_count, streams);
}
