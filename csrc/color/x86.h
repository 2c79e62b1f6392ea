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

// Place i of each block gets item `(i * times + plus) % items`.
WORD vint take_items(vint a, uint8_t size, uint8_t times, uint8_t plus) {
  return u8_lookup(a, (vint)((PLACE / size * times + plus) * size % 16 + PLACE % size));
}

// Sorts each block's items by channel, for 2 or 4 channels.
WORD vint group_channels(vint a, uint8_t count, uint8_t size) {
  const uint8_t group = 16 / count;
  const byte_lanes item = PLACE % group / size * count + PLACE / group;
  return group == size ? a : u8_lookup(a, (vint)(item * size + PLACE % size));
}

// Takes item i of each block from `v[(turn - i) % 3]`, or with `rising`, from `v[(turn + i) % 3]`.
// A block has 3n + 1 items, so of three blocks of pixels, one has a given channel in each place.
WORD vint pick_in_turn(const vint *v, uint8_t size, int turn, bool rising) {
  const byte_lanes phase = PLACE / size % 3;
  const vint second = v[(turn + (rising ? 1 : 2)) % 3], third = v[(turn + (rising ? 2 : 1)) % 3];
  return v_select((vint)(phase == 2), third, v_select((vint)(phase == 1), second, v[turn]));
}

WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  vint v[4];
  load_blocks(v, p, count);
  if (count == 3) {
    for (int c = 0; c < 3; c++)
      channels[c] = take_items(pick_in_turn(v, size, c, false), size, 3, c);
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

WORD void store_channels(uint8_t *p, const vint *channels, int count, int size) {
  enum { THIRD = 11 }; // the inverse of 3, modulo 16
  vint v[4], placed[3];
  if (count == 4) {
    zip_four(v, channels, size);
  } else if (count == 3) {
    for (int c = 0; c < 3; c++)
      placed[c] = take_items(channels[c], size, THIRD, -c * THIRD);
    for (int k = 0; k < 3; k++)
      v[k] = pick_in_turn(placed, size, k, true);
  } else {
    for (int k = 0; k < 2; k++)
      v[k] = zip(channels[0], channels[1], size, k);
  }
  store_blocks(p, v, count);
}

WORD void u8_store_apart(uint8_t *even, uint8_t *odd, vint a) {
  store_halves(even, odd, v_order(group_channels(a, 2, 1)));
}

WORD vint u8_weave_i16(vint even, vint odd) {
  return u8_lookup(u8_pack_i16(even, odd), (vint)(PLACE / 2 + PLACE % 2 * 8));
}
WORD vint u8_pair_sums(vint a) { return X86(maddubs_epi16)(a, u8_splat(1)); }
WORD vint u8_average(vint a, vint b) { return X86(avg_epu8)(a, b); }
