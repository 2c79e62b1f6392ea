// Pixels of FROM channels as RGB of TO. SWAPS exchanges red and blue. The numbers are a new alpha.
#include "color/items.cl"

INLINE void transform(block *target, const block *source, const numbers *given) {
  UNROLLED_FOR (int x = 0; x < PIXELS; x++)
    UNROLLED_FOR (int c = 0; c < TO; c++)
      if (c == 3 && FROM < 4)
        move_item(target->words[0][0], x * TO + c, (const uint *)given->of, 0);
      else
        move_item(target->words[0][0], x * TO + c, source->words[0][0],
                  x * FROM + (FROM == 1        ? 0
                              : SWAPS && c < 3 ? 2 - c
                                               : c));
}
