// A bilinear affine warp of bytes. A group brings the source of TILE x TILE results into local
// memory, borders and all. Each item then makes four neighbouring pixels of some rows.
#include "geometry/sample.cl"
#include "packs.cl"

enum { LANES = 4, ACROSS = TILE / LANES, DOWN = ITEMS / ACROSS, ONE = 1 << FRACTION_BITS };

// The first and the last pixel that a tile reads along an axis, with one to spare for rounding.
// Rounding keeps the order of coordinates, so the extremes are at the corners.
INLINE double2 span_of(double3 plane, double column, double row) {
  const double2 across = plane.x * (double2)(column, column + (TILE - 1));
  const double2 down = plane.y * (double2)(row, row + (TILE - 1)) + plane.z;
  const double2 ends = (plane.x < 0 ? across.yx : across) + (plane.y < 0 ? down.yx : down);
  return floor(ends) + (double2)(0, 2);
}

// 16 bytes of a row from element `x` on, which may reach outside the image.
INLINE void stage_chunk(local uint4 *to, source from, int x, int y, int margin) {
  const long row = border_index(y, from.height, from.border), length = (long)from.width * CHANNELS;
  global const uchar *start = (global const uchar *)from.start + row * from.stride;
  if (row >= 0 && x >= margin && x + 16 + margin <= length) {
    uint words[4];
    load_words(words, start + x, 16);
    *to = (uint4)(words[0], words[1], words[2], words[3]);
  } else if (CHANNELS == 1 && from.border == CONSTANT && (row < 0 || x <= -16 || x >= length)) {
    *to = (uint4)(from.blank[0] * 0x01010101u);
  } else {
    ROLLED_FOR (int k = 0; k < 16; k++) {
      const int pixel = (x + k < 0 ? x + k - CHANNELS + 1 : x + k) / CHANNELS;
      const int channel = x + k - pixel * CHANNELS;
      const long column = border_index(pixel, from.width, from.border);
      ((local uchar *)to)[k] =
          (row | column) < 0 ? from.blank[channel] : start[column * CHANNELS + channel];
    }
  }
}

kernel GROUP(ITEMS, 1, 1) void warp_tiles(TENSOR2(src), TENSOR2(inverse), TENSOR1(blank),
                                          TENSOR2(out), long left, long top, long right,
                                          long bottom, int width, int height, int border,
                                          int margin, uint tiles_across) {
  local uint4 staged[CHUNKS];
  const uint tile = get_group_id(0), item = get_local_id(0);
  const long tile_x = left + (long)(tile % tiles_across) * TILE;
  const long tile_y = top + (long)(tile / tiles_across) * TILE;
  const int columns = min(right - tile_x, (long)TILE), rows = min(bottom - tile_y, (long)TILE);
  const source from = {
      START(char, src), START(uchar, blank), src_stride_y, width, height, CHANNELS, border};
  const double3 to_x = vload3(0, ROW(double, inverse, 0)),
                to_y = vload3(0, ROW(double, inverse, 1));
  const double2 xs = span_of(to_x, tile_x, tile_y), ys = span_of(to_y, tile_x, tile_y);
  const bool is_near = fabs(xs.x) + fabs(xs.y) + fabs(ys.x) + fabs(ys.y) < 0x1p26;
  const int4 box = is_near ? convert_int4((double4)(xs, ys)) : (int4)(0);
  const int first = box.x * CHANNELS & -16, lines = box.w - box.z + 1;
  // An odd length spreads a column over the banks.
  const int chunks = ((box.y + 1) * CHANNELS - first + 15) >> 4, pitch = chunks | 1;
  const bool fits = is_near && (long)pitch * lines <= CHUNKS;

  const bool is_plain = first >= 0 && first + 16 * chunks <= (long)width * CHANNELS && box.z >= 0 &&
                        box.w < height && ((size_t)from.start | from.stride) % 16 == 0;
  // Teams of items take the rows in turn.
  const int team_bits = min(32 - clz(chunks - 1), 5), team = 1 << team_bits;
  for (int chunk = item & (team - 1); fits && chunk < chunks; chunk += team) {
    const int x = first + 16 * chunk, step = ITEMS >> team_bits;
    int line = item >> team_bits;
    if (is_plain) {
      global const char *in = from.start + (box.z + line) * from.stride + x;
      _Pragma("unroll 4") for (; line < lines; line += step, in += step * from.stride)
          staged[line * pitch + chunk] = *(global const uint4 *)in;
    } else {
      ROLLED_FOR (; line < lines; line += step)
        stage_chunk(staged + line * pitch + chunk, from, x, box.z + line, margin);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!fits) { // the warp shrinks the image much, or is wild
    ROLLED_FOR (uint at = item; at < TILE * rows; at += ITEMS) {
      const long column = tile_x + at % TILE, row = tile_y + at / TILE;
      if (column < right)
        sample_point(ROW(uchar, out, row) + column * CHANNELS, from, PLANE(inverse, 0),
                     PLANE(inverse, 1));
    }
    return;
  }

  // Adding this rounds a coordinate, and leaves its distance from the box's corner in the low bits.
  const double2 rounder = 0x1.8p52 - (double2)(box.x, box.z) * ONE;
  const double2 per_column = (double2)(to_x.x, to_y.x) * ONE;
  const double2 per_row = (double2)(to_x.y, to_y.y) * ONE, origin = (double2)(to_x.z, to_y.z) * ONE;
  local const uchar *corner = (local const uchar *)staged + (box.x * CHANNELS - first);
  const int own_x = item % ACROSS * LANES, own_y = item / ACROSS;
  double2 across[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    across[lane] = per_column * ((double)(tile_x + own_x) + lane);
  double row = tile_y + own_y;
  global uchar *result = ROW(uchar, out, tile_y + own_y) + (tile_x + own_x) * CHANNELS;
  const int own_bytes = (columns - own_x) * CHANNELS;
  for (int y = own_y; y < rows; y += DOWN, row += DOWN, result += DOWN * out_stride_y) {
    const double2 down = per_row * row + origin;
    uint words[CHANNELS] = {0};
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const uint2 fixed = convert_uint2(as_ulong2(across[lane] + down + rounder));
      const neighbours beside = {0, 1, fixed.x % ONE}, below = {0, 1, fixed.y % ONE};
      local const uchar *upper = corner + (fixed.y / ONE * (16 * pitch) + fixed.x / ONE * CHANNELS);
      local const uchar *lower = upper + 16 * pitch;
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++) {
        const uint mixed = interpolate(upper[c], upper[CHANNELS + c], lower[c], lower[CHANNELS + c],
                                       beside, below);
        words[(lane * CHANNELS + c) / 4] += mixed << (lane * CHANNELS + c) % 4 * 8;
      }
    }
    if (own_bytes >= LANES * CHANNELS)
      store_words(result, words, LANES * CHANNELS);
    else
      UNROLLED_FOR (int k = 0; k < (LANES - 1) * CHANNELS; k++)
        if (k < own_bytes)
          result[k] = words[k / 4] >> k % 4 * 8;
  }
}
