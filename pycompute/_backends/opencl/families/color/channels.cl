// Extracts CHANNEL from one plane, or else combines a plane for each of the CHANNELS.
#include "color/items.cl"

INLINE void transform(block *target, const block *source, const numbers *given) {
  UNROLLED_FOR (int x = 0; x < PIXELS; x++) {
    if (IN1)
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
        move_item(target->words[0][0], x * CHANNELS + c, source->words[c][0], x);
    else
      move_item(target->words[0][0], x, source->words[0][0], x * CHANNELS + CHANNEL);
  }
}
