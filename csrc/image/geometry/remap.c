// Points from two maps of float32, or of float64. Constant float32 maps are packed to half their
// size.
#include <math.h>

#include "image/geometry/blocks.h"
#include "image/geometry/sample.h"

enum { MAP_X = FIRST_OWN_INPUT, MAP_Y };

// A group's rounded coordinates, as 16-bit distances from the least ones.
typedef struct {
  int32_t least[2];         // SCATTERED if the distances do not fit, and the maps must be read
  uint32_t distance[GROUP]; // x in the low half
} packed_group;

enum { SCATTERED = INT32_MIN };

PC_INLINE int64_t groups_in_row(const pc_job *job) {
  return pc_divide_up(job->in[MAP_X]->shape[1], GROUP);
}

static double map_coordinate(const void *context, int64_t x, int64_t y, int axis) {
  const pc_view *map = ((const pc_job *)context)->in[MAP_X + axis];
  const void *entry = (char *)pc_row(map, y) + pc_min(x, map->shape[1] - 1) * map->itemsize;
  const double at = map->dtype == PC_F32 ? *(const float *)entry : *(const double *)entry;
  return split_of(context) == SPLIT_NEAREST ? floor(at) + (at - floor(at) >= 0.5) : at;
}

// A group of one map. Past the end of the row, the last value is repeated in `spare`.
PC_INLINE const void *map_group(const void *row, int64_t x, int64_t width, void *spare, int size) {
  if (__builtin_expect(x + GROUP <= width, true))
    return (const char *)row + x * size;
  for (int i = 0; i < GROUP; i++)
    memcpy((char *)spare + i * size, (const char *)row + pc_min(x + i, width - 1) * size, size);
  return spare;
}

// Like `i32_round_f32`, but NaN lands far outside on every ISA.
PC_INLINE vint round_outwards(vf32 at) {
#if defined(PC_AVX512) || defined(PC_AVX2) || defined(PC_SSE4)
  return i32_round_f32(at);
#else
  return v_select(f32_eq(at, at), i32_round_f32(at), i32_splat(INT32_MIN));
#endif
}

PC_INLINE vint round_scaled(vf32 at, split how) {
  if (how == SPLIT_FIXED)
    return round_outwards(f32_mul(at, f32_splat(scale_of(how))));
  const vint even = round_outwards(at);
  return i32_sub(even, f32_eq(f32_sub(at, f32_from_i32(even)), f32_splat(0.5f)));
}

PC_INLINE coordinates split_map(vf32 at, split how) {
  if (how != SPLIT_SINGLE)
    return split_rounded(round_scaled(at, how), how);
  // Only beside 0 can a float32 be near enough to a pixel for FRACTION_ROUNDER to put it there.
  at = f32_from_bits(v_clear(f32_bits(at), f32_ge(f32_splat(0x1p-25f), f32_abs(at))));
  const vf32 whole = f32_floor(at);
  return (coordinates){.index = round_outwards(whole), .fraction = f32_bits(f32_sub(at, whole))};
}

PC_INLINE vint record_packed(points *run, int start, const packed_group *group,
                             const interior *inner, split how) {
  vint edge = v_zero();
  for (int i = 0; i < GROUP; i += I32_LANES) {
    const vint both = v_load(group->distance + i);
    const vint x = i32_add(i32_splat(group->least[0]), v_and(both, i32_splat(UINT16_MAX)));
    const vint y = i32_add(i32_splat(group->least[1]), u32_shr(both, 16));
    edge = v_or(edge,
                record(run, start + i, split_rounded(x, how), split_rounded(y, how), inner, how));
  }
  return edge;
}

PC_INLINE void locate_groups(const pc_job *job, points *run, int64_t x, int64_t y, int count,
                             interior inner, split how) {
  const float *rows[2] = {pc_row(job->in[MAP_X], y), pc_row(job->in[MAP_Y], y)};
  const int64_t width = job->in[MAP_X]->shape[1];
  const packed_group *packed = how == SPLIT_SINGLE ? NULL : job->packed;
  if (packed)
    packed += y * groups_in_row(job) + x / GROUP;
  // The driver works down a tile, which hardware prefetchers do not foresee.
  const int64_t next_packed = 2 * groups_in_row(job) * sizeof *packed;
  const int64_t next[2] = {2 * job->in[MAP_X]->stride[0], 2 * job->in[MAP_Y]->stride[0]};
  uint64_t at_edge = 0;
  for (int group = 0; group < count / GROUP; group++) {
    const int start = group * GROUP;
    vint edge = v_zero();
    if (packed && packed[group].least[0] != SCATTERED) {
      prefetch(packed + group, next_packed);
      edge = record_packed(run, start, packed + group, &inner, how);
    } else {
      for (int axis = 0; axis < 2; axis++)
        prefetch(rows[axis] + x + start, next[axis]);
      float spare[2][GROUP];
      const float *xs = map_group(rows[0], x + start, width, spare[0], sizeof(float));
      const float *ys = map_group(rows[1], x + start, width, spare[1], sizeof(float));
      for (int i = 0; i < GROUP; i += F32_LANES)
        edge = v_or(edge, record(run, start + i, split_map(f32_load(xs + i), how),
                                 split_map(f32_load(ys + i), how), &inner, how));
    }
    at_edge |= edge_bit(edge, group);
  }
  run->at_edge = at_edge;
}

PC_FUNCTION(locate_in_maps, void *job, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  if (how == SPLIT_NEAREST)
    locate_groups(job, run, x, y, count, *inner, SPLIT_NEAREST);
  else if (how == SPLIT_FIXED)
    locate_groups(job, run, x, y, count, *inner, SPLIT_FIXED);
  else
    locate_groups(job, run, x, y, count, *inner, SPLIT_SINGLE);
}

// NaN is infinitely far away, and nearest rounds half up.
PC_INLINE vf64 load_coordinates(const double *entries, split how) {
  const vf64 given = f64_load(entries);
  const vf64 at = f64_select(f64_eq(given, given), given, f64_splat(INFINITY));
  if (how != SPLIT_NEAREST)
    return at;
  const vf64 whole = f64_floor(at);
  const vint rises = f64_ge(f64_sub(at, whole), f64_splat(0.5));
  return f64_select(rises, f64_add(whole, f64_splat(1)), whole);
}

PC_INLINE coordinates split_long_map(const double *entries, split how) {
  return split_doubles(load_coordinates(entries, how), load_coordinates(entries + F64_LANES, how),
                       how);
}

PC_INLINE void locate_long_groups(const pc_job *job, points *run, int64_t x, int64_t y, int count,
                                  interior inner, split how) {
  const pc_view *maps[2] = {job->in[MAP_X], job->in[MAP_Y]};
  uint64_t at_edge = 0;
  for (int start = 0; start < count; start += GROUP) {
    double spare[2][GROUP];
    const double *entries[2];
    for (int axis = 0; axis < 2; axis++) {
      entries[axis] = map_group(pc_row(maps[axis], y), x + start, maps[axis]->shape[1], spare[axis],
                                sizeof(double));
      for (int i = 0; i < GROUP; i += GROUP / 2)
        prefetch(entries[axis] + i, 2 * maps[axis]->stride[0]);
    }
    vint edge = v_zero();
    for (int i = 0; i < GROUP; i += I32_LANES)
      edge = v_or(edge, record(run, start + i, split_long_map(entries[0] + i, how),
                               split_long_map(entries[1] + i, how), &inner, how));
    at_edge |= edge_bit(edge, start / GROUP);
  }
  run->at_edge = at_edge;
}

PC_FUNCTION(locate_in_long_maps, void *job, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  if (how == SPLIT_NEAREST)
    locate_long_groups(job, run, x, y, count, *inner, SPLIT_NEAREST);
  else if (how == SPLIT_FIXED)
    locate_long_groups(job, run, x, y, count, *inner, SPLIT_FIXED);
  else if (how == SPLIT_SINGLE)
    locate_long_groups(job, run, x, y, count, *inner, SPLIT_SINGLE);
  else
    locate_long_groups(job, run, x, y, count, *inner, SPLIT_DOUBLE);
}

// The maps have one type, which is float64 if the pixels are mixed in that.
static void remap(const pc_job *job, const pc_window *window) {
  const bool is_long = job->in[MAP_X]->dtype == PC_F64;
  sample_window(
      job, window,
      &(locator){(void *)job, is_long ? locate_in_long_maps : locate_in_maps, map_coordinate});
}

static void prepare_maps(const pc_job *job, pc_needs *needs) {
  const pc_view *map_x = job->in[MAP_X];
  prepare_sampling(job, needs);
  if (map_x->constant && job->in[MAP_Y]->constant && map_x->dtype == PC_F32 &&
      !has_float_fractions(split_of(job))) {
    needs->packed = map_x->shape[0] * groups_in_row(job) * sizeof(packed_group);
    needs->packing = split_of(job);
  }
}

static packed_group pack_group(const pc_job *job, int64_t x, int64_t y) {
  packed_group group = {0};
  for (int axis = 0; axis < 2; axis++) {
    const pc_view *map = job->in[MAP_X + axis];
    float spare[GROUP];
    const float *values = map_group(pc_row(map, y), x, map->shape[1], spare, sizeof(float));
    int32_t rounded[GROUP];
    for (int i = 0; i < GROUP; i += F32_LANES)
      v_store(rounded + i, round_scaled(f32_load(values + i), split_of(job)));
    int64_t least = INT32_MAX, most = INT32_MIN;
    for (int i = 0; i < GROUP; i++)
      least = pc_min(least, rounded[i]), most = pc_max(most, rounded[i]);
    if (most - least > UINT16_MAX)
      return (packed_group){{SCATTERED}};
    group.least[axis] = least;
    for (int i = 0; i < GROUP; i++)
      group.distance[i] |= (uint32_t)(rounded[i] - least) << 16 * axis;
  }
  return group;
}

PC_FUNCTION(pack_maps, const pc_job *job, void *packed) {
  packed_group *group = packed;
  for (int64_t y = 0; y < job->in[MAP_X]->shape[0]; y++)
    for (int64_t x = 0; x < job->in[MAP_X]->shape[1]; x += GROUP)
      *group++ = pack_group(job, x, y);
}

PC_KERNELS({"remap", remap, NULL, sample_fields, sizeof(sample_params), prepare_maps, pack_maps});
