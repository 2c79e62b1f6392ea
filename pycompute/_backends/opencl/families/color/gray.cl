// RGB or RGBA to gray. The numbers are the channels' weights, with 21 bits below the point.
#include "color/planes.cl"

INLINE void transform(block *target, const block *source, const numbers *given) {
  UNROLLED_FOR (int x = 0; x < PIXELS; x++) {
    int sum = 1 << 20;
    UNROLLED_FOR (int c = 0; c < 3; c++)
      sum += given->of[c] * byte_of(source->words[0][0], BYTES(IN0, x) + c);
    put_byte(target->words[0][0], x, sum >> 21);
  }
}
