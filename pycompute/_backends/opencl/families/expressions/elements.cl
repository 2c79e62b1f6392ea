// An expression without a reduction. A work-item makes one pack of each output.
#include "expressions/operands.cl"

#define KEEP(name, position, type, word, moves) name.lanes[k] = name##_value;
#define STORE_PART(name, position, type, word, moves)                                              \
  EACH_LANE(int k = 0; k < LANES; k++)                                                             \
  if (k / CHANNELS < pixels)                                                                       \
    ELEMENT(name, position, type, moves, k / CHANNELS, k % CHANNELS) = name.lanes[k];
#define STORE_WHOLE(name, position, type, word, moves)                                             \
  if ((moves) & DENSE)                                                                             \
    UNROLLED_FOR (int k = 0; k < sizeof(name) / sizeof(word); k++)                                 \
      ((global word *)name##_start)[k] = name.words[k];                                            \
  else                                                                                             \
    STORE_PART(name, position, type, word, moves)

kernel void elements(ARGUMENTS, long packs) {
  if (get_global_id(0) >= packs)
    return;
  INDEX at[AXES];
  UNRAVEL(get_global_id(0), 0, AXES);
  LOAD_INPUTS
  OUTPUTS(LOCATE)
  EACH_LANE(int k = 0; k < LANES; k++) {
    TERMS
    OUTPUTS(KEEP)
  }
  if (pixels == PIXELS) {
    OUTPUTS(STORE_WHOLE)
  } else {
    OUTPUTS(STORE_PART)
  }
}
