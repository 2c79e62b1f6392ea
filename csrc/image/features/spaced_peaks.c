// The peaks of a map of scores, strongest first, without those too near to one that is listed.
// Only positive scores count, so their bits are compared as integers.
#include <math.h>

#include "image/lists.h"
#include "simd/mask_bits.h"

typedef struct {
  double quality;
  int64_t squared_distance, unlimited;
} peaks_params;

enum { MAX_PARTS = 64, PARTS_PER_THREAD = 4, DIGITS = 4, DIGIT_BITS = 8, BINS = 1 << DIGIT_BITS };

typedef struct {
  int32_t score;
  uint32_t place; // y * width + x
} peak;

typedef struct {
  int64_t count;
  int32_t largest;
} part;

typedef struct {
  const pc_view *map;
  float quality;
  int64_t parts;
  peak *peaks; // a part's start at the place of its first pixel
  part of_part[MAX_PARTS];
} search;

static int32_t level_of(int32_t largest, float quality) {
  union {
    int32_t bits;
    float value;
  } level = {largest};
  level.value *= quality;
  return level.bits & INT32_MAX; // quality may be -0
}

PC_INLINE int32_t largest_lane(vint a) {
  int32_t lanes[I32_LANES], largest = 0;
  v_store(lanes, a);
  for (int i = 0; i < I32_LANES; i++)
    largest = pc_max(largest, lanes[i]);
  return largest;
}

static int32_t largest_of(const int32_t *row, int64_t width) {
  vint lanes = v_zero();
  int64_t x = 0;
  for (; x + I32_LANES <= width; x += I32_LANES)
    lanes = i32_max(lanes, v_load(row + x));
  int32_t largest = largest_lane(lanes);
  for (; x < width; x++)
    largest = pc_max(largest, row[x]);
  return largest;
}

PC_INLINE vint largest_of_three(const int32_t *centre) {
  return i32_max(i32_max(v_load(centre - 1), v_load(centre + 1)), v_load(centre));
}

// 255 in the lanes of the middle row that are peaks over the level.
PC_INLINE vint peaks_at(const int32_t *const rows[3], int64_t x, vint level) {
  const vint own = v_load(rows[1] + x);
  const vint around = i32_max(i32_max(largest_of_three(rows[0] + x), largest_of_three(rows[2] + x)),
                              largest_of_three(rows[1] + x));
  return u32_shr(v_and(i32_eq(own, around), i32_gt(own, level)), 24);
}

// Lists the true lanes of a mask of bytes, from `skipped_lanes` on.
PC_INLINE peak *append(peak *list, vint mask, int skipped_lanes, const int32_t *scores,
                       int64_t place) {
  for (uint64_t bits = mask_bits((vint[MASK_VECTORS]){mask}); bits; bits &= bits - 1) {
    const int lane = __builtin_ctzll(bits);
    if (lane >= skipped_lanes)
      *list++ = (peak){scores[lane], place + lane};
  }
  return list;
}

// The level rises with the largest score so far, so a part lists a few peaks too many.
PC_FUNCTION(find_peaks, void *context, int64_t index, void *scratch) {
  (void)scratch;
  search *all = context;
  const int64_t height = all->map->shape[0], width = all->map->shape[1];
  const int64_t top = pc_share(height, index, all->parts);
  const int64_t bottom = pc_share(height, index + 1, all->parts);
  peak *const first = all->peaks + top * width, *list = first;
  int32_t largest = 0;
  for (int64_t y = top; y < bottom; y++) {
    const int32_t *row = pc_row(all->map, y);
    if (y == 0 || y == height - 1) {
      largest = pc_max(largest, largest_of(row, width));
      continue;
    }
    const int32_t *rows[] = {pc_row(all->map, y - 1), row, pc_row(all->map, y + 1)};
    const vint level = i32_splat(level_of(largest, all->quality));
    vint best = i32_splat(pc_max(largest, pc_max(row[0], row[width - 1])));
    int64_t x = 1;
    for (; x + 4 * I32_LANES < width; x += 4 * I32_LANES) {
      vint most = v_load(row + x);
      for (int i = 1; i < 4; i++)
        most = i32_max(most, v_load(row + x + i * I32_LANES));
      if (!v_any(i32_gt(most, level)))
        continue;
      best = i32_max(best, most);
      vint found[4];
      for (int i = 0; i < 4; i++)
        found[i] = peaks_at(rows, x + i * I32_LANES, level);
      const vint mask = u8_from_i32(found[0], found[1], found[2], found[3]);
      list = append(list, mask, 0, row + x, y * width + x);
    }
    int32_t narrow[3][I32_LANES + 2];
    for (int i = 0; i < 3 && width < I32_LANES + 2; i++)
      rows[i] = memcpy(memset(narrow[i], 0, sizeof *narrow), rows[i], width * sizeof *row);
    for (; x < width - 1; x += I32_LANES) {
      const int64_t from = pc_max(pc_min(x, width - 1 - I32_LANES), 1);
      best = i32_max(best, v_load(rows[1] + from));
      const vint mask = u8_from_i32(peaks_at(rows, from, level), v_zero(), v_zero(), v_zero());
      list = append(list, mask, x - from, row + from, y * width + from);
    }
    if (list > first && list[-1].place == (y + 1) * width - 1) // the edge of a narrow row
      list--;
    largest = largest_lane(best);
  }
  all->of_part[index] = (part){list - first, largest};
}

// Moves the peaks that are over the final level to the front, and counts them.
static int64_t gather_strong(const search *all) {
  int32_t largest = 0;
  for (int64_t i = 0; i < all->parts; i++)
    largest = pc_max(largest, all->of_part[i].largest);
  const int32_t level = level_of(largest, all->quality);
  int64_t count = 0;
  for (int64_t i = 0; i < all->parts; i++) {
    const peak *own = all->peaks + pc_share(all->map->shape[0], i, all->parts) * all->map->shape[1];
    for (const peak *end = own + all->of_part[i].count; own < end; own++) {
      const peak each = *own;
      all->peaks[count] = each;
      count += each.score > level;
    }
  }
  return count;
}

PC_INLINE int digit_of(peak each, int digit) {
  return each.score >> digit * DIGIT_BITS & (BINS - 1);
}

// Weakest first, and equals in the order they had. Returns whichever array holds the result.
static const peak *sorted(peak *from, peak *to, int64_t count) {
  uint32_t starts[DIGITS][BINS] = {0}, before[DIGITS] = {0};
  for (int64_t i = 0; i < count; i++)
    for (int digit = 0; digit < DIGITS; digit++)
      starts[digit][digit_of(from[i], digit)]++;
  for (int bin = 0; bin < BINS; bin++)
    for (int digit = 0; digit < DIGITS; digit++) {
      const uint32_t own = starts[digit][bin];
      starts[digit][bin] = before[digit];
      before[digit] += own;
    }
  for (int digit = 0; digit < DIGITS; digit++) {
    for (int64_t i = 0; i < count; i++)
      to[starts[digit][digit_of(from[i], digit)]++] = from[i];
    peak *const filled = to;
    to = from, from = filled;
  }
  return from;
}

// A bit for each pixel that is too near to a listed peak. The discs' centres lie outside each
// other, so few overlap anywhere, and covering them takes linear time whatever their size.
typedef struct {
  uint64_t *bits;
  int32_t *half_widths; // for each distance from the centre's row
  int64_t rows, height, width;
} discs;

static int64_t words_of(int64_t pixels) { return pixels / 64 + 1; }

static discs no_discs(const pc_view *map, int64_t squared_distance, uint64_t *memory) {
  const int64_t words = words_of(pc_size(map));
  discs all = {memory, (int32_t *)(memory + words), 0, map->shape[0], map->shape[1]};
  memset(all.bits, 0, words * sizeof *all.bits);
  for (; all.rows < all.height && all.rows * all.rows < squared_distance; all.rows++)
    all.half_widths[all.rows] = sqrt(squared_distance - 1 - all.rows * all.rows);
  return all;
}

PC_INLINE void cover(discs all, int64_t x, int64_t y) {
  const int64_t bottom = pc_min(y + all.rows, all.height);
  for (int64_t row = pc_max(y - all.rows + 1, 0); row < bottom; row++) {
    const int64_t half = all.half_widths[pc_max(row - y, y - row)];
    const uint64_t first = row * all.width + pc_max(x - half, 0);
    const uint64_t last = row * all.width + pc_min(x + half, all.width - 1);
    const uint64_t head = UINT64_MAX << first % 64, tail = UINT64_MAX >> (63 - last % 64);
    const uint64_t apart = -(uint64_t)(first / 64 != last / 64); // a branch would be a guess
    all.bits[first / 64] |= head & (tail | apart);
    all.bits[last / 64] |= tail & apart;
    for (uint64_t word = first / 64 + 1; word < last / 64; word++)
      all.bits[word] = UINT64_MAX;
  }
}

PC_FUNCTION(spaced_peaks, const pc_job *job, const pc_window *window) {
  (void)window;
  const peaks_params *params = job->params;
  const pc_view *map = job->in[0], *points = job->out[0], *scores = job->out[1];
  const int64_t pixels = pc_size(map), capacity = scores->shape[0];
  search all = {map, params->quality, 0, job->scratch};
  if (map->shape[0] > 2 && map->shape[1] > 2) {
    all.parts = job->threads > 1 ? pc_min(job->threads * PARTS_PER_THREAD, MAX_PARTS) : 1;
    pc_fork(job, all.parts, find_peaks, &all);
  }
  const int64_t count = gather_strong(&all);
  const peak *peaks = sorted(all.peaks, all.peaks + count, count);
  const discs near = no_discs(map, params->squared_distance, (uint64_t *)(all.peaks + 2 * pixels));
  int64_t total = 0;
  for (int64_t i = count - 1; i >= 0; i--) {
    const uint32_t place = peaks[i].place, width = map->shape[1];
    if (near.bits[place / 64] >> place % 64 & 1)
      continue;
    const uint32_t x = place % width, y = place / width;
    cover(near, x, y);
    if (total < capacity) {
      memcpy(pc_row(points, total), (float[]){x, y}, sizeof(float[2]));
      memcpy(pc_row(scores, total), &peaks[i].score, sizeof(float));
    }
    total++;
  }
  *(int64_t *)job->out[2]->data = total;
  if (!params->unlimited)
    clear_spare_rows(job, total);
}

// On a plateau every pixel is a peak.
static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t pixels = pc_size(job->in[0]);
  needs->scratch = 2 * pixels * sizeof(peak) + words_of(pixels) * sizeof(uint64_t) +
                   job->in[0]->shape[0] * sizeof(int32_t);
}

static const pc_field fields[] = {PC_VARYING_FIELD(peaks_params, quality),
                                  PC_VARYING_FIELD(peaks_params, squared_distance),
                                  PC_FIELD(peaks_params, unlimited),
                                  {0}};

PC_KERNELS({"spaced_peaks", spaced_peaks, .fields = fields, .params_size = sizeof(peaks_params),
            .prepare = prepare});
