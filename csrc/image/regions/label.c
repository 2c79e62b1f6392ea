// Paints each run with its region's number. Eight pixels hold parts of at most four runs, so one
// shuffle of four labels paints them, without a branch.
//
// Build: 32-byte vectors
#include "image/regions/connect.h"
#include "simd/tables.h"

typedef struct {
  int64_t connectivity;
} label_params;

static const pc_field fields[] = {PC_VARYING_FIELD(label_params, connectivity), {0}};

enum { LABELS, COUNT, GROUP = 8, GROUP_RUNS = 4 };

// How many runs end within the first `pixels` of these bits.
#define ENDS_IN(bits, pixels) __builtin_popcount((bits) & ~((bits) >> 1) & ((1 << pixels) - 1))
#define LANE(bits, k) ((bits) >> k & 1 ? 0x03020100u + 0x04040404u * ENDS_IN(bits, k) : 0x80808080u)
#define SHUFFLE(b)                                                                                 \
  {LANE(b, 0), LANE(b, 1), LANE(b, 2), LANE(b, 3), LANE(b, 4), LANE(b, 5), LANE(b, 6), LANE(b, 7)}
#define ENDS_IN_GROUP(bits) ENDS_IN(bits, GROUP)

static const _Alignas(PC_ALIGNMENT) uint32_t SHUFFLES[256][GROUP] = {TABLE_OF_256(SHUFFLE, 0)};
// By a group's bits and the next one.
static const uint8_t ENDS[512] = {TABLE_OF_512(ENDS_IN_GROUP)};

PC_INLINE void paint_group(int32_t *out, const int32_t *labels, uint8_t bits) {
  for (int x = 0; x < GROUP; x += I32_LANES)
    v_store(out + x, u8_lookup(v_load_block(labels), v_load(SHUFFLES[bits] + x)));
}

// `labels` has those of the row's runs.
PC_INLINE void paint_row(int32_t *out, const uint64_t *bits, const int32_t *labels, int64_t width) {
  const int64_t groups = width / GROUP;
#pragma GCC unroll 4
  for (int64_t group = 0; group < groups; group++) {
    const unsigned own = bits_from(bits, group * GROUP);
    paint_group(out + group * GROUP, labels, own);
    labels += ENDS[own & 511];
  }
  int32_t rest[GROUP];
  paint_group(rest, labels, bits_from(bits, groups * GROUP));
  copy_short(out + groups * GROUP, rest, width % GROUP * sizeof *out);
}

PC_FUNCTION(label_band, void *context, int64_t band, void *scratch) {
  const connections *found = context;
  const bit_mask *mask = &found->mask;
  const int32_t *region_of_piece = found->region_of_piece + found->first_piece[band];
  int32_t *labels = scratch;
  for (int64_t y = top_of_band(mask, band), bottom = top_of_band(mask, band + 1); y < bottom; y++) {
    const int32_t *pieces = found->piece_of_run + mask->first_run[y];
    for (int64_t run = 0, runs = runs_in_row(mask, y); run < runs; run++)
      labels[run] = region_of_piece[pieces[run]] + 1;
    int32_t *out = pc_row(mask->job->out[LABELS], y);
    if (runs_in_row(mask, y))
      paint_row(out, bits_of_row(mask, y), labels, mask->width);
    else
      memset(out, 0, mask->width * sizeof *out);
  }
}

static void label(const pc_job *job, const pc_window *window) {
  (void)window;
  connections found;
  if (connect_runs(&found, job, ((const label_params *)job->params)->connectivity)) {
    pc_fork(job, found.mask.bands, label_band, &found);
    *(int64_t *)job->out[COUNT]->data = found.regions;
  }
  free_connections(&found);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  prepare_to_connect(job, needs);
  needs->task_scratch =
      pc_max(needs->task_scratch, (most_runs_in_row(job) + GROUP_RUNS) * sizeof(int32_t));
}

PC_KERNELS({"label", label, NULL, fields, sizeof(label_params), prepare});
