// An expression that is reduced along all but its first KEPT axes.
//
// The packs of a result are cut into segments of `span`, and the output has a place for each along
// its last axis. A team of work-items, `spacing` apart in their group, shares one segment.
#include "expressions/operands.cl"

#define LOAD_PART(name, position, type, word, moves) LOAD_UP_TO(pixels, name, position, type, moves)

// With single elements, a GPU has enough loads under way only if it starts several at once.
#if IN_BATCHES
#define EACH_STEP _Pragma("unroll 8") for
#else
#define EACH_STEP for
#endif

kernel GROUP(ITEMS, 1, 1) void reduction(ARGUMENTS, T neutral, long results, long packs, long span,
                                         int team, int spacing) {
  local T shared[ITEMS];
  const int own = get_local_id(0), teams = ITEMS / team, member = own / spacing % team;
  const INDEX groups = ((INDEX)results + teams - 1) / teams, group = get_group_id(0);
  const INDEX result = group % groups * teams + own % spacing + own / (spacing * team) * spacing;
  const INDEX segment = group / groups;
  const INDEX start = segment * span + member;
  const INDEX end = result < results ? min((long)(segment + 1) * span, packs) : 0;
  const INDEX steps = start < end ? (end - start - 1) / team + 1 : 0;
  INDEX at[AXES];
  UNRAVEL(result, 0, KEPT);
  T total = neutral;
  EACH_STEP(INDEX step = 0; step < steps; step++) {
    const INDEX pack = start + step * team;
    UNRAVEL(pack, KEPT, AXES);
    const int pixels = PIXELS == 1 ? 1 : min(PIXELS_LEFT, (INDEX)PIXELS);
    INPUTS(LOCATE)
    if (IS_WHOLE) {
      LOAD_PACKS
    } else {
      INPUTS(LOAD_PART)
    }
    const INDEX first_place = (KEPT == AXES - 1 ? 0 : pack / PACKS_IN_A_ROW * WIDTH) + at[AXES - 1];
    T part = neutral;
    EACH_LANE(int k = 0; k < LANES; k++) {
      TERMS
      part = k < pixels ? COMBINE(part, out0_value) : part;
    }
    total = COMBINE(total, part);
  }
  shared[own] = total;
  for (int gap = team / 2; gap; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < gap)
      shared[own] = COMBINE(shared[own], shared[own + gap * spacing]);
  }
  if (member == 0 && result < results) {
    UNROLLED_FOR (int axis = KEPT; axis < AXES; axis++)
      at[axis] = axis == AXES - 1 ? segment : 0;
    OUTPUTS(LOCATE)
    *(global T *)out0_start = shared[own];
  }
}
