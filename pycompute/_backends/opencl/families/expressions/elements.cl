// An expression without a reduction. A work-item makes one pack of each output.
#include "expressions/operands.cl"

#define KEEP(name, position, type, word, moves) name.lanes[k] = name##_value;
#define STORE_WHOLE(name, position, type, word, moves)                                             \
  if ((moves) & DENSE)                                                                             \
    UNROLLED_FOR (int k = 0; k < sizeof(name) / sizeof(word); k++)                                 \
      ((global word *)name##_start)[k] = name.words[k];                                            \
  else                                                                                             \
    EACH_LANE(int k = 0; k < LANES; k++)                                                           \
  ELEMENT(name, position, type, moves, k / CHANNELS, k % CHANNELS) = name.lanes[k];

#define LOAD_ONE(name, position, type, word, moves)                                                \
  name.lanes[k] = ELEMENT(name, position, type, moves, lane / CHANNELS, lane % CHANNELS);
#define STORE_ONE(name, position, type, word, moves)                                               \
  ELEMENT(name, position, type, moves, lane / CHANNELS, lane % CHANNELS) = name##_value;

kernel void elements(ARGUMENTS, long packs) {
  if (get_global_id(0) >= packs)
    return;
  INDEX at[AXES];
  UNRAVEL(get_global_id(0), 0, AXES);
  INPUTS(LOCATE)
  OUTPUTS(LOCATE)
  if (IS_WHOLE) {
    LOAD_PACKS
    EACH_LANE(int k = 0; k < LANES; k++){TERMS OUTPUTS(KEEP)} OUTPUTS(STORE_WHOLE) return;
  }
  // Unrolled, the end of a row would take most of the registers.
  const int k = 0, lanes = min(PIXELS_LEFT, (INDEX)PIXELS) * CHANNELS;
  ROLLED_FOR (int lane = 0; lane < lanes; lane++) {
    INPUTS(LOAD_ONE)
    TERMS
    OUTPUTS(STORE_ONE)
  }
}
