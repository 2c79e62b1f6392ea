// Between RGB of CHANNELS and HSV, with the arithmetic of csrc/image/color/hsv.c.
#include "color/planes.cl"

// No quotient is so near a tie that the error of OpenCL's division could round it the other way.
INLINE int ratio(int part, int whole, const int range) {
  return (part * convert_int_rte((float)(range << 12) / max(whole, 1)) + 2048) >> 12;
}

INLINE int3 encoded(int r, int g, int b) {
  const int value = max(max(r, g), b), chroma = value - min(min(r, g), b);
  const int turn = value == r ? g - b : value == g ? b - r + 2 * chroma : r - g + 4 * chroma;
  const int hue = ratio(turn, chroma, 30);
  return (int3)(hue < 0 ? hue + 180 : hue, ratio(chroma, value, 255), value);
}

INLINE int3 decoded(int hue, int saturation, int value) {
  hue -= hue >= 180 ? 180 : 0;
  const int3 away = convert_int3(abs(hue - (int3)(90, 60, 120)));
  const int3 lacks = clamp((int3)(60 - away.x, away.yz - 30), 0, 30);
  const int chroma = (uint)(saturation * value) * 32905 >> 16;
  return value - (((chroma * lacks * 2184 >> 16) + 64) >> 7);
}

INLINE void transform(block *target, const block *source, const numbers *given) {
  const int from = DECODES ? 3 : CHANNELS, to = DECODES ? CHANNELS : 3;
  UNROLLED_FOR (int x = 0; x < PIXELS; x++) {
    int3 p =
        (int3)(byte_of(source->words[0][0], x * from), byte_of(source->words[0][0], x * from + 1),
               byte_of(source->words[0][0], x * from + 2));
    p = DECODES   ? decoded(p.x, p.y, p.z)
        : SWAPPED ? encoded(p.z, p.y, p.x)
                  : encoded(p.x, p.y, p.z);
    p = DECODES && SWAPPED ? p.zyx : p;
    const int channels[] = {p.x, p.y, p.z, 255};
    UNROLLED_FOR (int c = 0; c < to; c++)
      put_byte(target->words[0][0], x * to + c, channels[c]);
  }
}
