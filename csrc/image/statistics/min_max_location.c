// Finds the extremes and counts them in one pass, and then looks for their places only where that
// pass saw them.
#include "image/statistics/extremes.h"

enum { RUNS_IN_LANES = 1 << 16 }; // the bytes of so many fit an int32
enum { VALUE_OUTPUTS = 0, POINT_OUTPUTS = 2, COUNT_OUTPUTS = 4 }; // each for both sides

// One side of one part of the image.
typedef struct {
  int64_t key;
  int64_t count;
  int64_t place;               // of the run that first has the key
  int64_t first_point, points; // its share of the output list
} extreme;

typedef struct {
  const pc_job *job;
  pc_view values;
  key_kind kind;
  int64_t parts;
  extreme (*of_part)[SIDES];
} search;

PC_INLINE bool beats(int64_t key, int64_t other, int side) {
  return side == LEAST ? key < other : key > other;
}

// Ties are counted in bytes, in the lanes of `tied`.
PC_INLINE void add_run(run pixels, extreme *known, vint *tied, key_kind kind) {
  vint found[SIDES];
  bool reaches[SIDES];
  skim(pixels, found, kind);
  for (int side = 0; side < SIDES; side++) {
    const vint bound = keys_splat(known[side].key, kind);
    const vint further = keys_extreme(found[side], bound, side, kind);
    reaches[side] = v_any(keys_eq(further, found[side], kind));
    if (reaches[side] && v_any(v_xor(further, bound))) {
      known[side] = (extreme){extreme_lane(further, side, kind), 0, pixels.place};
      tied[side] = v_zero();
    }
  }
  const int64_t keys[] = {known[LEAST].key, known[GREATEST].key};
#pragma GCC unroll 2
  for (int side = 0; side < SIDES; side++)
    if (keys[LEAST] == keys[GREATEST])
      known[side].count += pixels.bytes / key_size(kind);
    else if (reaches[side])
      count_ties(pixels, keys, tied, side, side, kind);
}

PC_INLINE bool is_unbeatable(const extreme *known, key_kind kind) {
  return kind == U8_KEYS && known[LEAST].key == 0 && known[GREATEST].key == UINT8_MAX;
}

PC_INLINE void find_extremes(const search *all, int64_t part, uint8_t *buffer, key_kind kind) {
  run_reader from = read_part(&all->values, part, all->parts, buffer);
  run_reader peek = from;
  const extreme start = {key_of(load_keys(next_run(&peek, RUN_STEP).data, kind), kind), 0,
                         from.place};
  extreme known[SIDES] = {start, start};
  while (has_runs(&from)) {
    vint tied[SIDES] = {v_zero(), v_zero()};
    int runs = 0;
    for (; runs < RUNS_IN_LANES && has_runs(&from) && !is_unbeatable(known, kind); runs++)
      add_run(next_run(&from, RUN_BYTES), known, tied, kind);
    for (; kind == U8_KEYS && runs < RUNS_IN_LANES && has_runs(&from); runs++)
      count_ties(next_run(&from, 3 * RUN_BYTES), (int64_t[]){0, UINT8_MAX}, tied, LEAST, GREATEST,
                 kind);
    for (int side = 0; side < SIDES; side++)
      known[side].count += i32_total(tied[side]) / key_size(kind);
  }
  for (int side = 0; side < SIDES; side++)
    all->of_part[part][side] = known[side];
}

#define SEARCH(name, kind)                                                                         \
  PC_FUNCTION(name, void *all, int64_t part, void *buffer) {                                       \
    find_extremes(all, part, buffer, kind);                                                        \
  }

SEARCH(search_b8, BOOL_KEYS)
SEARCH(search_u8, U8_KEYS)
SEARCH(search_u16, U16_KEYS)
SEARCH(search_i16, I16_KEYS)
SEARCH(search_f16, F16_KEYS)
SEARCH(search_f32, F32_KEYS)
SEARCH(search_f64, F64_KEYS)
SEARCH(search_nan16, NAN16_KEYS)
SEARCH(search_nan32, NAN32_KEYS)
SEARCH(search_nan64, NAN64_KEYS)

typedef struct {
  key_kind kind;
  pc_task *search;
  key_kind nan_kind;
  pc_task *search_nan; // NULL for integers
} variant;

// A point output is one (x, y), or a list of them.
PC_INLINE int64_t capacity_of(const pc_view *points) {
  return points->ndim == 1 ? 1 : points->shape[0];
}

// The place of the first key from byte `at` on that is the wanted one, or one beyond the run.
PC_INLINE int64_t find_key(run pixels, int64_t at, vint wanted, key_kind kind) {
  const int64_t last = last_load(pixels);
  for (; at < last; at += VECTOR_BYTES)
    if (v_any(keys_eq(load_keys(pixels.data + at, kind), wanted, kind)))
      break;
  const int64_t start = pc_min(at, last);
  const vint matches = keys_eq(load_keys(pixels.data + start, kind), wanted, kind);
  uint64_t flags[VECTOR_BYTES / 8];
  v_store(flags, v_clear(matches, bytes_before(at - start)));
  for (int k = 0; k < VECTOR_BYTES / 8; k++)
    if (flags[k])
      return start + 8 * k + __builtin_ctzll(flags[k]) / 8;
  return pixels.bytes;
}

// Lists one part's places of an extreme. The extreme's value is read from its first pixel, which
// tells -0 from 0, so one place is found even if the list has no room.
static void list_points(const search *all, int64_t part, int side, uint8_t *buffer) {
  const pc_view *image = &all->values, *list = all->job->out[POINT_OUTPUTS + side];
  const extreme *own = &all->of_part[part][side];
  const vint wanted = keys_splat(own->key, all->kind);
  const int64_t size = image->itemsize, width = image->shape[1];
  const int64_t channels = pc_channels(all->job->in[0]);
  int64_t found = own->first_point;
  const int64_t stop = found + own->points;
  run_reader from = read_runs(image, own->place, count_bytes(image), buffer);
  while (found < stop && has_runs(&from)) {
    const run pixels = next_run(&from, RUN_BYTES);
    for (int64_t at = 0; found < stop; at += size, found++) {
      at = find_key(pixels, at, wanted, all->kind);
      if (at >= pixels.bytes)
        break;
      if (found == 0)
        copy_short(all->job->out[VALUE_OUTPUTS + side]->data, pixels.data + at, size);
      const int64_t place = (pixels.place + at) >> __builtin_ctz(size);
      const int64_t point[] = {place % width / channels, place / width};
      if (found < capacity_of(list))
        memcpy(pc_row(list, found), point, sizeof point);
    }
  }
}

PC_FUNCTION(locate_part, void *context, int64_t part, void *buffer) {
  for (int side = 0; side < SIDES; side++)
    list_points(context, part, side, buffer);
}

static int64_t best_key(const search *all, int side) {
  int64_t best = all->of_part[0][side].key;
  for (int64_t part = 1; part < all->parts; part++)
    if (beats(all->of_part[part][side].key, best, side))
      best = all->of_part[part][side].key;
  return best;
}

// Writes one side's count, shares its list out among the parts, and clears the rest of the list.
static void share_list(search *all, int side, int64_t key) {
  const pc_view *list = all->job->out[POINT_OUTPUTS + side];
  int64_t count = 0;
  for (int64_t part = 0; part < all->parts; part++) {
    extreme *own = &all->of_part[part][side];
    if (own->key != key)
      continue;
    own->first_point = count;
    own->points = pc_clamp(pc_max(capacity_of(list), 1) - count, 0, own->count);
    count += own->count;
  }
  *(int64_t *)all->job->out[COUNT_OUTPUTS + side]->data = count;
  for (int64_t row = count; row < capacity_of(list); row++)
    memset(pc_row(list, row), 0, sizeof(int64_t[2]));
}

PC_FUNCTION(min_max_location, const pc_job *job, const pc_window *window) {
  (void)window;
  const variant *type = job->variant;
  search all = {job, as_values(job->in[0]), type->kind, parts_for_threads(job), job->scratch};
  pc_fork(job, all.parts, type->search, &all);
  int64_t keys[SIDES] = {best_key(&all, LEAST), best_key(&all, GREATEST)};

  const int64_t infinity = infinity_key(key_size(type->kind));
  if (type->search_nan && (keys[LEAST] < -infinity || keys[GREATEST] > infinity)) {
    all.kind = type->nan_kind; // NaN is both extremes
    pc_fork(job, all.parts, type->search_nan, &all);
    keys[LEAST] = keys[GREATEST] = best_key(&all, LEAST);
    for (int64_t part = 0; part < all.parts; part++)
      all.of_part[part][GREATEST] = all.of_part[part][LEAST];
  }

  for (int side = 0; side < SIDES; side++)
    share_list(&all, side, keys[side]);
  pc_job locating = *job;
  if (capacity_of(job->out[POINT_OUTPUTS]) <= 1)
    locating.threads = 1;
  pc_fork(&locating, all.parts, locate_part, &all);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = pc_min(count_chunks(job->in[0]), MAX_PARTS) * sizeof(extreme[SIDES]);
  needs->task_scratch = CHUNK_BYTES;
}

#define KERNEL(type, kind, ...)                                                                    \
  {"min_max_location_" #type, min_max_location,                                                    \
   &(const variant){kind, search_##type, __VA_ARGS__}, .prepare = prepare}

PC_KERNELS(KERNEL(b8, BOOL_KEYS), KERNEL(u8, U8_KEYS), KERNEL(u16, U16_KEYS), KERNEL(i16, I16_KEYS),
           KERNEL(f16, F16_KEYS, NAN16_KEYS, search_nan16),
           KERNEL(f32, F32_KEYS, NAN32_KEYS, search_nan32),
           KERNEL(f64, F64_KEYS, NAN64_KEYS, search_nan64));
