// Build: VBMI and VNNI
#include "image/geometry/columns.h"

// Whether one load always holds what a term needs for `pixels` neighbouring output pixels.
static bool load_holds(const column_plan *plan, int64_t pixels) {
  const int64_t spread = pc_divide_up((pixels - 1) * plan->axis.from, plan->axis.to);
  return (spread + plan->taps_per_term) * plan->channels * plan->itemsize <= PIECE;
}

// Fills every lane if it can, even if pieces then split pixels; else takes whole pixels.
static int longest_piece(const column_plan *plan) {
  const int lanes = PIECE / plan->lane_size, channels = plan->channels;
  if (lanes % channels && load_holds(plan, pc_divide_up(lanes - 1, channels) + 1))
    return lanes;
  int pixels = lanes / channels;
  while (pixels > 1 && !load_holds(plan, pixels))
    pixels--;
  return pixels * channels;
}

column_plan plan_columns(const pc_job *job) {
  const resize_params *params = job->params;
  const pc_view *source = job->in[0];
  const bool weighted = params->interpolation != NEAREST;
  column_plan plan = {axis_of(job, 1, params->interpolation), pc_channels(source), source->itemsize,
                      .lane_size = weighted ? 4 : source->itemsize,
                      .taps_per_term = weighted && source->dtype == PC_U8 ? 2 : 1};
  plan.terms = pc_divide_up(params->taps[1], plan.taps_per_term);
  plan.piece = longest_piece(&plan);
  plan.vectors = pc_divide_up(plan.axis.to * plan.channels, plan.piece * PIECES);
  return plan;
}

// What one lane of a piece makes.
typedef struct {
  taps across;
  int channel;
} lane;

// Lanes without a tap look up a zero, so a NaN beside them does no harm.
static void pack_term(const column_plan *plan, const lane *lanes, int count, int term,
                      column_table table, int part) {
  const int pixel_size = plan->channels * plan->itemsize, tap_size = 4 / plan->taps_per_term;
  const int first_tap = term * plan->taps_per_term;
  const int64_t wanted = count ? (lanes[0].across.first + first_tap) * pixel_size : 0;
  const int64_t offset = pc_max(pc_min(wanted, plan->axis.from * pixel_size - PIECE), 0);
  table.offsets[term][part] = offset;
  for (int i = 0; i < count; i++) {
    const taps across = lanes[i].across;
    for (int k = first_tap; k < pc_min(first_tap + plan->taps_per_term, across.count); k++) {
      const int at = part * PIECE + i * plan->lane_size + (k - first_tap) * tap_size;
      const int64_t from = (across.first + k) * pixel_size + lanes[i].channel * plan->itemsize;
      for (int byte = 0; byte < plan->itemsize; byte++)
        table.lookups[term][at + byte] = from - offset + byte;
      if (table.weights && plan->itemsize == 1)
        memcpy(table.weights[term] + at, &(int16_t){fixed_weight(across, k)}, 2);
      else if (table.weights)
        memcpy(table.weights[term] + at, &(float){real_weight(across, k)}, 4);
    }
  }
}

void pack_columns(const pc_job *job, void *packed) {
  const column_plan plan = plan_columns(job);
  memset(packed, 0, table_size(&plan));
  memset(packed, ZERO_BYTE, plan.vectors * plan.terms * VECTOR_BYTES);
  int64_t x = 0;
  lane next = {taps_at(plan.axis, 0), 0};
  for (int64_t piece = 0; piece < plan.vectors * PIECES; piece++) {
    lane lanes[PIECE];
    int count = 0;
    while (count < plan.piece && x < plan.axis.to) {
      lanes[count++] = next;
      if (++next.channel == plan.channels)
        next = (lane){taps_at(plan.axis, ++x), 0};
    }
    for (int term = 0; term < plan.terms; term++)
      pack_term(&plan, lanes, count, term, open_table(&plan, packed, piece / PIECES),
                piece % PIECES);
  }
}
