// Build: VBMI and VNNI
#include "image/resize/columns.h"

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
  column_plan plan = {axis_of(job, 1),
                      source->shape[1],
                      job->out[0]->shape[1],
                      pc_channels(source),
                      source->itemsize,
                      source->dtype,
                      .lane_size = weighted ? 4 : source->itemsize,
                      .taps_per_term = weighted && source->dtype == PC_U8 ? 2 : 1};
  plan.terms = pc_divide_up(params->taps[1], plan.taps_per_term);
  plan.piece = has_wide_pixels(&plan) ? 1 : longest_piece(&plan);
  plan.vectors = pc_divide_up(plan.width * plan.channels, plan.piece * PIECES);
  return plan;
}

static void find_taps(const column_plan *plan, int64_t x, pixel_taps *pixel) {
  const taps across = taps_at(plan->axis, x);
  pixel->first = across.first, pixel->count = across.count;
  for (int k = 0, before = 0; k < across.count && plan->axis.kind != NEAREST; k++)
    if (plan->itemsize == 1) {
      const int after = k + 1 < across.count ? fixed_weight_before(across, k + 1) : WEIGHT_ONE;
      pixel->weights[k] = after - before, before = after;
    } else {
      pixel->reals[k] = real_weight(across, k);
    }
}

// Gives lane `i` of a piece its taps. Those of a term are counted from its offset, which the first
// lane sets.
PC_INLINE void pack_lane(const column_plan *plan, const pixel_taps *pixel, int channel,
                         column_table table, int part, int i, int itemsize, int taps_per_term) {
  const int pixel_size = plan->channels * itemsize;
  for (int term = 0; term < plan->terms && !i; term++) {
    const int64_t wanted = ((int64_t)pixel->first + term * taps_per_term) * pixel_size;
    table.offsets[term][part] = pc_max(pc_min(wanted, plan->source_width * pixel_size - PIECE), 0);
  }
  int64_t from = (int64_t)pixel->first * pixel_size + channel * itemsize;
  for (unsigned k = 0; k < (unsigned)pixel->count; k++, from += pixel_size) {
    const int term = k / taps_per_term;
    const int at = part * PIECE + i * plan->lane_size + k % taps_per_term * (4 / taps_per_term);
    const int within = from - table.offsets[term][part];
    // An int16 takes the upper half of its lane, which keeps its sign, and a weight that undoes
    // that.
    const bool is_raised = table.weights && plan->dtype == PC_I16;
    for (int byte = 0; byte < itemsize; byte++)
      table.lookups[term][at + 2 * is_raised + byte] = within + byte;
    if (table.weights && itemsize == 1)
      memcpy(table.weights[term] + at, &(int16_t){pixel->weights[k]}, 2);
    else if (is_raised)
      memcpy(table.weights[term] + at, &(float){pixel->reals[k] * 0x1p-16f}, 4);
    else if (table.weights)
      memcpy(table.weights[term] + at, pixel->weights + k, 4);
  }
}

PC_INLINE void pack_lanes(const column_plan plan, void *packed, int itemsize, int taps_per_term) {
  pixel_taps pixel;
  column_table table = open_table(&plan, packed, 0);
  uint64_t piece = 0;
  int i = 0;
  for (int64_t x = 0; x < plan.width; x++) {
    find_taps(&plan, x, &pixel);
    for (int channel = 0; channel < plan.channels; channel++) {
      pack_lane(&plan, &pixel, channel, table, piece % PIECES, i, itemsize, taps_per_term);
      if (++i == plan.piece)
        i = 0, table = open_table(&plan, packed, ++piece / PIECES);
    }
  }
}

// Lanes without a tap look up a zero, so a NaN beside them does no harm.
void pack_columns(const pc_job *job, void *packed) {
  const column_plan plan = plan_columns(job);
  if (has_wide_pixels(&plan)) {
    for (int64_t x = 0; x < plan.width; x++)
      find_taps(&plan, x, (pixel_taps *)packed + x);
    return;
  }
  memset(packed, 0, table_size(&plan));
  memset(packed, ZERO_BYTE, plan.vectors * plan.terms * VECTOR_BYTES);
  if (plan.taps_per_term == 2)
    pack_lanes(plan, packed, 1, 2);
  else
    pack_lanes(plan, packed, plan.itemsize, 1);
}
