// Convolution as a product whose rows are output pixels, whose columns are filters, and whose terms
// are read straight from the image. With IS_SPLIT, several groups share the terms of a tile, and
// leave their sums to a second launch that ADDS_PARTS. With IN_HALVES, it runs on tensor cores.

#include "nn/activate.cl"

// An NHWC array or filters, from the tile's first channel or filter on.
typedef struct {
  global char *start;
  long by_x, by_y, by_image;
} array;

typedef struct {
  array x, weights, bias, residual, out;
  local const int4 *pixels;  // x, y and image of each row
  local const int2 *corners; // with IS_COMPACT: see `corner_of`
  global float4 *sums;       // with IS_SPLIT: of the tile's corner, in the group's own part
  long sums_pitch;
  long height, width, top, left;
  int down, right, apart, aside; // the strides and the dilations
  uint terms, channels, across;  // of a filter
  uint2 by_channels, by_across;  // their reciprocals
  bool has_bias, has_residual, has_quads;
  float a, b;
} product;

#include "dense/gemm_operands.cl"
#if IN_HALVES && NVIDIA
#include "dense/gemm_halves.cl"
#else
#include "dense/gemm_tile.cl"
#endif

INLINE global float *element(array t, long image, long y, long x, long channel) {
  return (global float *)(t.start + image * t.by_image + y * t.by_y + x * t.by_x) + channel;
}

// `reciprocal` is a multiplier and a shift, which are exact below 2^31.
INLINE uint divided(uint n, uint2 reciprocal) {
  return (mul_hi(n, reciprocal.x) + n) >> reciprocal.y;
}

// The place of a term in its filter: x, y and channel.
INLINE int4 tap_of(const product *p, uint k) {
  const uint tap = divided(k, p->by_channels), y = divided(tap, p->by_across);
  return (int4)(tap - y * p->across, y, k - tap * p->channels, 0);
}

INLINE quad load(global const float *from, const int width) {
  return width == 1 ? (quad)(*from) : *(global const quad *)from;
}

INLINE long2 source_of(const product *p, int4 pixel, int4 tap) {
  return (long2)((long)pixel.x * p->right + (long)tap.x * p->aside - p->left,
                 (long)pixel.y * p->down + (long)tap.y * p->apart - p->top);
}

INLINE bool is_inside(const product *p, long2 at) {
  return (ulong)at.y < (ulong)p->height && (ulong)at.x < (ulong)p->width;
}

#if IS_COMPACT
// Offsets in an array fit 32 bits, a filter is dense, and it has at most 32 taps. So a row needs
// only the offset of its first tap, and a bit for each tap that is inside the image.
INLINE int2 corner_of(const product *p, int4 pixel) {
  uint inside = 0;
  for (uint y = 0, tap = 0; tap * p->channels < p->terms; y++)
    for (uint x = 0; x < p->across; x++, tap++)
      inside |= (uint)is_inside(p, source_of(p, pixel, (int4)(x, y, 0, 0))) << tap;
  const long2 at = source_of(p, pixel, (int4)(0));
  return (int2)((int)(pixel.z * p->x.by_image + at.y * p->x.by_y + at.x * p->x.by_x), inside);
}

INLINE quad load_a(const product *p, int row, long k) {
  const int2 corner = p->corners[row];
  const uint tap = divided(k, p->by_channels), y = divided(tap, p->by_across);
  const uint by_x = p->aside * p->x.by_x, by_y = p->apart * p->x.by_y;
  const uint offset = 4 * (uint)k + tap * (by_x - 4 * p->channels) + y * (by_y - p->across * by_x);
  if (!(corner.y >> tap & 1))
    return (quad)(0);
  return load((global const float *)(p->x.start + (int)(corner.x + offset)), A_WIDTH);
}

INLINE quad load_b(const product *p, int column, long k) {
  const int offset = column * (int)p->weights.by_image + 4 * (int)k;
  return load((global const float *)(p->weights.start + offset), B_WIDTH);
}
#else
INLINE quad load_a(const product *p, int row, long k) {
  const int4 pixel = p->pixels[row], tap = tap_of(p, k);
  const long2 at = source_of(p, pixel, tap);
  if (!is_inside(p, at))
    return (quad)(0);
  return load(element(p->x, pixel.z, at.y, at.x, tap.z), A_WIDTH);
}

INLINE quad load_b(const product *p, int column, long k) {
  const int4 tap = tap_of(p, k);
  return load(element(p->weights, column, tap.y, tap.x, tap.z), B_WIDTH);
}
#endif

// A transposed convolution has no padding, so the zeros that stand in for it must not turn a weight
// that is not finite into NaN. Halves overflow early, and make NaN of an infinity.
INLINE bool is_spoilt(float sum) {
  return IN_HALVES ? !isfinite(sum) : IS_TRANSPOSED && isnan(sum);
}

INLINE float plain_sum(const product *p, int row, int column) {
  float sum = 0;
  ROLLED_FOR (uint k = 0; k < p->terms && !isnan(sum); k++) {
    const int4 tap = tap_of(p, k);
    const long2 at = source_of(p, p->pixels[row], tap);
    const float weight = *element(p->weights, column, tap.y, tap.x, tap.z);
    if (is_inside(p, at))
      sum = fma(*element(p->x, p->pixels[row].z, at.y, at.x, tap.z), weight, sum);
    else if (!IS_TRANSPOSED)
      sum += 0 * weight;
  }
  return sum;
}

INLINE void finish_results(const product *p, int row, int column, quad sums, int count) {
  const int4 pixel = p->pixels[row];
  global const float *bias = element(p->bias, 0, pixel.y, pixel.x, column);
  global const float *residual = element(p->residual, pixel.z, pixel.y, pixel.x, column);
  global float *out = element(p->out, pixel.z, pixel.y, pixel.x, column);
  if (A_WIDTH == 4 && p->has_quads && !is_spoilt(sums.x + sums.y + sums.z + sums.w)) {
    if (p->has_bias)
      sums += load(bias, 4);
    if (p->has_residual)
      sums += load(residual, 4);
    *(global quad *)out = (quad)(activate(sums.x, p->a, p->b), activate(sums.y, p->a, p->b),
                                 activate(sums.z, p->a, p->b), activate(sums.w, p->a, p->b));
    return;
  }
  ROLLED_FOR (int j = 0; j < min(count, 4); j++, sums = sums.yzwx) {
    if (is_spoilt(sums.x))
      sums.x = plain_sum(p, row, column + j);
    const float biased = p->has_bias ? sums.x + bias[j] : sums.x;
    out[j] = activate(p->has_residual ? biased + residual[j] : biased, p->a, p->b);
  }
}

INLINE void store_results(const product *p, int row, int column, quad sums, int count) {
  if (IS_SPLIT)
    p->sums[row * p->sums_pitch + column / 4] = sums;
  else
    finish_results(p, row, column, sums, count);
}

// The groups that made the parts of a tile, `apart` from each other, now take a share of it each.
INLINE void add_parts(const product *p, int rows, int columns, uint part, uint parts, long apart) {
  for (uint at = part * ITEMS + get_local_id(0); at < TILE_M * TILE_N / 4; at += parts * ITEMS) {
    const int row = 4 * at / TILE_N, column = 4 * at % TILE_N;
    if (row >= rows || column >= columns)
      continue;
    global const quad *first = p->sums - part * apart + row * p->sums_pitch + column / 4;
    quad sums = first[0] + first[apart];
    for (uint other = 2; other < parts; other++)
      sums += first[other * apart];
    finish_results(p, row, column, sums, columns - column);
  }
}

#define ARRAY(t, skipped)                                                                          \
  {t##_data + t##_offset + (skipped), t##_stride_y, t##_stride_z, t##_stride_w}

// There is one product for each group and each place. The places, `places_across` to a row, have
// their own weights, and each is a block of `block_height` x `block_width` pixels of every image.
kernel GROUP(ITEMS, 1,
             1) void convolve(TENSOR4(x), TENSOR4(weights), TENSOR4(bias), TENSOR4(residual),
                              TENSOR4(out), long height, long width, long top, long left, long rows,
                              long weights_down, long weights_across, int down, int right,
                              int apart, int aside, uint block_height, uint block_width,
                              uint places_across, uint groups, uint filters, uint terms,
                              uint channels, uint channels_multiplier, uint channels_shift,
                              uint across, uint across_multiplier, uint across_shift, uint has_bias,
                              uint has_residual, uint has_quads, float a, float b, TENSOR4(sums),
                              uint parts, uint part_terms) {
  local quad memory[TILE_QUADS];
  local int4 pixels[TILE_M];
  local int2 corners[IS_COMPACT ? TILE_M : 1];
  const uint tiles_across = (filters + TILE_N - 1) / TILE_N;
  const uint tiles_down = (rows + TILE_M - 1) / TILE_M;
  const uint part = IS_SPLIT ? get_group_id(0) % parts : 0;
  const uint tile = get_group_id(0) / (IS_SPLIT ? parts : 1),
             layer = tile / tiles_across / tiles_down;
  const uint column = tile % tiles_across * TILE_N, group = layer % groups, place = layer / groups;
  const uint place_y = place / places_across, place_x = place % places_across;
  const long row = (long)(tile / tiles_across % tiles_down) * TILE_M;
  for (int r = get_local_id(0); r < TILE_M; r += ITEMS) {
    const long line = (row + r) / block_width, image = line / block_height;
    pixels[r] = (int4)((int)(place_x + row + r - line * block_width),
                       (int)(place_y + line - image * block_height), (int)image, 0);
  }

  const long filter = (long)group * filters + column;
  const product p = {
      ARRAY(x, 4L * group * channels),
      ARRAY(weights, filter * weights_stride_w + place_y * weights_down + place_x * weights_across),
      ARRAY(bias, 4 * filter),
      ARRAY(residual, 4 * filter),
      ARRAY(out, 4 * filter),
      pixels,
      corners,
      AT4(quad, sums, column, row, layer, part),
      sums_stride_y / 16,
      height,
      width,
      top,
      left,
      down,
      right,
      apart,
      aside,
      terms,
      channels,
      across,
      (uint2)(channels_multiplier, channels_shift),
      (uint2)(across_multiplier, across_shift),
      has_bias,
      has_residual,
      has_quads,
      a,
      b};
#if IS_COMPACT && !ADDS_PARTS
  for (int r = get_local_id(0); r < TILE_M; r += ITEMS)
    corners[r] = corner_of(&p, pixels[r]);
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  const int own_rows = min(rows - row, (long)TILE_M), columns = min(filters - column, (uint)TILE_N);
  const uint first = part * part_terms;
  if (ADDS_PARTS)
    add_parts(&p, own_rows, columns, part, parts, sums_stride_w / 16);
  else
    multiply_tile(&p, memory, own_rows, columns, first, min(first + part_terms, terms));
}
