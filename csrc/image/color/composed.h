// The colour words that are built of other words, for ISAs on which a special version would save no
// shuffle.
#pragma once

// Stores three channels, each given as 16-bit lanes of its even and its odd pixels. If `count` is
// 4, the fourth channel is 255.
WORD void store_woven(uint8_t *p, const vint *even, const vint *odd, int count) {
  vint channels[4] = {[3] = u8_splat(255)};
  for (int c = 0; c < 3; c++)
    channels[c] = u8_weave_i16(even[c], odd[c]);
  store_channels(p, channels, count, 1, false);
}

// Copies U8_LANES pixels of 3 or 4 bytes. `swaps` exchanges channels 0 and 2; a new alpha is 255.
WORD void copy_pixels(uint8_t *to, int to_count, const uint8_t *from, int from_count, bool swaps,
                      bool streams) {
  vint c[4] = {[3] = u8_splat(255)};
  load_channels(c, from, from_count, 1);
  store_channels(to, (vint[]){c[swaps ? 2 : 0], c[1], c[swaps ? 0 : 2], c[3]}, to_count, 1,
                 streams);
}

// For U8_LANES pixels x of 3 or 4 bytes, `x[0] * w[0] + x[1] * w[1]` and `x[2] * w[2] + x[1] *
// w[3]` in neighbouring 16-bit lanes. Weights are from 0 to 64. Once the results are packed to a
// byte for each pixel, `order_weighed` puts them in memory order.
WORD vint order_weighed(vint bytes) { return bytes; }
WORD void weigh_pixels(vint *pairs, const uint8_t *p, int count, const uint8_t *w) {
  vint c[4];
  load_channels(c, p, count, 1);
  for (int half = 0; half < 2; half++) {
    const vint a = half ? u8_weigh1(c[0], c[1], w[0], w[1]) : u8_weigh0(c[0], c[1], w[0], w[1]);
    const vint b = half ? u8_weigh1(c[2], c[1], w[2], w[3]) : u8_weigh0(c[2], c[1], w[2], w[3]);
    pairs[2 * half] = i16_zip0(a, b);
    pairs[2 * half + 1] = i16_zip1(a, b);
  }
}
