// Moving items of ITEM_SIZE bytes between the blocks of the colour driver.
#include "color/planes.cl"

INLINE void move_item(uint *to, const int place, const uint *from, const int index) {
  if (ITEM_SIZE >= 4) {
    UNROLLED_FOR (int k = 0; k < ITEM_SIZE / 4; k++)
      to[place * ITEM_SIZE / 4 + k] = from[index * ITEM_SIZE / 4 + k];
  } else {
    UNROLLED_FOR (int k = 0; k < ITEM_SIZE; k++)
      put_byte(to, place * ITEM_SIZE + k, byte_of(from, index * ITEM_SIZE + k));
  }
}
