// The colour words that are just other words in a row, where those leave no shuffle to save.
#pragma once

// Stores three channels that `u8_weave_i16` has yet to make.
WORD void store_woven(uint8_t *p, const vint *even, const vint *odd) {
  vint channels[3];
  for (int c = 0; c < 3; c++)
    channels[c] = u8_weave_i16(even[c], odd[c]);
  store_channels(p, channels, 3, 1, false);
}

// Copies U8_LANES pixels of 3 or 4 bytes. `swaps` exchanges channels 0 and 2; a new alpha is 255.
WORD void copy_pixels(uint8_t *to, int to_count, const uint8_t *from, int from_count, bool swaps,
                      bool streams) {
  vint c[4] = {[3] = u8_splat(255)};
  load_channels(c, from, from_count, 1);
  store_channels(to, (vint[]){c[swaps ? 2 : 0], c[1], c[swaps ? 0 : 2], c[3]}, to_count, 1,
                 streams);
}
