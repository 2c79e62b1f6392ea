// A bilinear warp of bytes. A group brings the box of a tile of results into local memory, borders
// and all. 32 neighbouring items then take a compact patch of pixels at a time, whose source is
// spread over the banks at any angle. The results wait in local memory too, to leave row by row.
#include "filters/unrolling.cl"
#include "geometry/boxes.cl"
#include "geometry/sample.cl"
#include "packs.cl"

enum { PATCH = 32, PATCH_COLUMNS = CHANNELS < 3 ? 8 : 4, PATCH_ROWS = PATCH / PATCH_COLUMNS };
enum { LANES = 4, SPAN = LANES * PATCH_COLUMNS, ACROSS = TILE_COLUMNS / SPAN };
enum { DOWN = ITEMS / PATCH / ACROSS * PATCH_ROWS, ONE = 1 << FRACTION_BITS };
enum { RESULT_CHUNKS = TILE_COLUMNS * CHANNELS / 16, RESULT_PITCH = RESULT_CHUNKS | 1 };

// Whether the chunk at element x of any row lies in a constant border.
INLINE bool is_blank(source from, int x) {
  return from.border == CONSTANT && (x < 0 || x >= (long)from.width * CHANNELS);
}

INLINE uint4 blank_chunk(source from, int x) {
  const uint first_channel = (uint)(x + 2 * FAR * CHANNELS) % CHANNELS;
  uint words[4] = {0};
  UNROLLED_FOR (int k = 0; k < 16; k++)
    words[k / 4] |= (uint)from.blank[(first_channel + k) % CHANNELS] << k % 4 * 8;
  return (uint4)(words[0], words[1], words[2], words[3]);
}

// For a box that is clear of the borders. As an integer, `start` is added up only once.
INLINE void stage_inside(local uint4 *staged, source from, box part, uint item) {
  enum { ROUNDS = MOST_CHUNKS / ITEMS, AT_ONCE = 3 };
  const ulong start = (ulong)(from.start + part.y * from.stride + part.x + 16 * item);
  const int gap = from.stride - 16 * part.chunks;
  const int remaining = part.chunks * part.lines - (int)item;
  UNROLLED_FOR (int first = 0; first < ROUNDS; first += AT_ONCE) {
    fetched_chunk held[AT_ONCE];
    UNROLLED_FOR (int k = 0; k < AT_ONCE; k++) {
      const int at = (first + k) * ITEMS;
      if (at < remaining)
        held[k] = fetch_chunk(
            (global const char *)(start + (long)(int)line_of(part, at + item) * gap) + 16 * at,
            IS_ALIGNED);
    }
    UNROLLED_FOR (int k = 0; k < AT_ONCE; k++)
      if ((first + k) * ITEMS < remaining)
        staged[(first + k) * ITEMS + item] = chunk_of(held[k]);
  }
}

// The chunks from `first` to `stop` of each line are between the sides of the image. This stages
// them, and those that are blank.
INLINE void stage_chunks(local uint4 *staged, source from, box part, int first, int stop,
                         uint item) {
  ROLLED_FOR (uint at = item; at < part.chunks * part.lines; at += ITEMS) {
    const int line = line_of(part, at), chunk = at - line * part.chunks, x = part.x + 16 * chunk;
    const long row =
        chunk >= first && chunk < stop ? border_index(part.y + line, from.height, from.border) : -1;
    if (row >= 0)
      staged[at] = chunk_of(fetch_chunk(from.start + row * from.stride + x, IS_ALIGNED));
    else if ((chunk >= first && chunk < stop) || is_blank(from, x))
      staged[at] = blank_chunk(from, x);
  }
}

// One chunk of each line, a byte for each item.
INLINE void stage_bytes(local uint4 *staged, source from, box part, int chunk, uint item) {
  enum { STEP = ITEMS / 16 };
  const int x = part.x + 16 * chunk + item % 16, pixel = (x < 0 ? x - CHANNELS + 1 : x) / CHANNELS;
  const int column = border_index(pixel, from.width, from.border), channel = x - pixel * CHANNELS;
  const uchar blank = from.blank[channel];
  local uchar *to = (local uchar *)(staged + item / 16 * part.chunks + chunk) + item % 16;
  ROLLED_FOR (int line = item / 16; line < part.lines;
              line += STEP, to += 16 * STEP * part.chunks) {
    const int row = column < 0 ? -1 : border_index(part.y + line, from.height, from.border);
    *to = row < 0 ? blank : from.start[row * from.stride + (long)column * CHANNELS + channel];
  }
}

// Chunks keep `margin` bytes from the ends of a row, for the whole words that are read.
INLINE void stage(local uint4 *staged, source from, box part, int margin, uint item) {
  const long length = (long)from.width * CHANNELS;
  if (part.x >= margin && part.x + 16 * part.chunks + margin <= length && part.y >= 0 &&
      part.y + part.lines <= from.height) {
    stage_inside(staged, from, part, item);
    return;
  }
  const int first = clamp((margin - part.x + 15) >> 4, 0, (int)part.chunks);
  const int stop = clamp((length - margin - part.x) >> 4, (long)first, (long)part.chunks);
  stage_chunks(staged, from, part, first, stop, item);
  ROLLED_FOR (int chunk = 0; chunk < part.chunks; chunk++)
    if ((chunk < first || chunk >= stop) && !is_blank(from, part.x + 16 * chunk))
      stage_bytes(staged, from, part, chunk, item);
}

#if MATRIX_ROWS == 3
typedef double3 term;
#define TERM_OF(at) (at)
#define POINT_OF(sum) projected(sum)
#else
typedef double2 term;
#define TERM_OF(at) (at).xy
#define POINT_OF(sum) (sum)
#endif

// What each column of the tile at (x, y) adds to a point, and then each row, in fixed point.
INLINE void find_terms(local term *terms, global const double *inverse, long x, long y, uint item) {
  UNROLLED_FOR (int first = 0; first < TILE_COLUMNS + TILE_ROWS; first += ITEMS) {
    const uint k = first + item, is_row = k >= TILE_COLUMNS;
    if (k < TILE_COLUMNS + TILE_ROWS) {
      double3 at = column_of(inverse, is_row) * ((is_row ? y - TILE_COLUMNS : x) + k);
      if (is_row)
        at += column_of(inverse, 2);
      terms[k] = TERM_OF(at * (double3)(ONE, ONE, 1));
    }
  }
}

// Two neighbouring pixels. Many single bytes would keep local memory too busy.
INLINE void read_pair(uchar pair[2 * CHANNELS], local const uint4 *line, uint at) {
#if CHANNELS < 3
  UNROLLED_FOR (int k = 0; k < 2 * CHANNELS; k++)
    pair[k] = ((local const uchar *)line + at)[k];
#else
  local const uint *aligned = (local const uint *)line + at / 4;
  const uint shift = CHANNELS == 3 ? at % 4 * 8 : 0;
  UNROLLED_FOR (int k = 0; k < 2 * CHANNELS; k++)
    pair[k] = funnel(aligned[k / 4], aligned[k / 4 + 1], shift) >> k % 4 * 8;
#endif
}

// An item has LANES columns, a patch apart, of every DOWN rows.
INLINE void mix_tile(local uint4 *results, local const uint4 *staged, local const term *terms,
                     box part, uint item) {
  const int own_x = item / PATCH % ACROSS * SPAN + item % PATCH_COLUMNS;
  const int own_y = item / PATCH / ACROSS * PATCH_ROWS + item % PATCH / PATCH_COLUMNS;
  term across[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    across[lane] = terms[own_x + lane * PATCH_COLUMNS];

  const uint pitch = 16 * part.chunks, origin = -part.y * pitch - part.x;
  local uchar *result = (local uchar *)(results + own_y * RESULT_PITCH) + own_x * CHANNELS;
  local const term *own_row = terms + TILE_COLUMNS + own_y;
  UNROLL_WHOLE
  for (int row = 0; row < TILE_ROWS; row += DOWN, result += 16 * DOWN * RESULT_PITCH) {
    const term down = own_row[row];
    uchar mixed[LANES][CHANNELS];
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const int2 fixed = convert_int2_rte(POINT_OF(across[lane] + down));
      const int2 whole = fixed >> FRACTION_BITS;
      const neighbours beside = {0, 1, fixed.x & (ONE - 1)}, below = {0, 1, fixed.y & (ONE - 1)};
      const uint at = with_product(origin, whole.y, pitch) + whole.x * CHANNELS;
      uchar upper[2 * CHANNELS], lower[2 * CHANNELS];
      read_pair(upper, staged, at);
      read_pair(lower, staged + part.chunks, at);
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
        mixed[lane][c] = interpolate(upper[c], upper[CHANNELS + c], lower[c], lower[CHANNELS + c],
                                     beside, below);
    }
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
        result[lane * PATCH_COLUMNS * CHANNELS + c] = mixed[lane][c];
  }
}

// The first `bytes` of each of `rows` rows.
INLINE void write_tile(global uchar *corner, long stride, local const uint4 *results, int bytes,
                       int rows, uint item) {
  enum { TEAM = RESULT_CHUNKS <= 8 ? RESULT_CHUNKS : 16, STEP = ITEMS / TEAM };
  if (IS_OUT_ALIGNED && bytes == 16 * RESULT_CHUNKS && rows == TILE_ROWS) {
    const uint row = item / TEAM, chunk = item % TEAM;
    global uchar *to = corner + row * stride + 16 * chunk;
    UNROLLED_FOR (int k = 0; k < TILE_ROWS; k += STEP, to += STEP * stride)
      if (chunk < RESULT_CHUNKS)
        *(global uint4 *)to = (results + row * RESULT_PITCH + chunk)[k * RESULT_PITCH];
    return;
  }
  // Neighbouring items write neighbouring bytes, which a GPU gathers into whole transactions.
  enum { LINES = ITEMS / 32 };
  const int first = item % 32;
  local const uchar *from = (local const uchar *)(results + item / 32 * RESULT_PITCH) + first;
  global uchar *to = corner + item / 32 * stride + first;
  UNROLL_BY(4)
  for (int row = item / 32; row < rows; row += LINES) {
    UNROLLED_FOR (int k = 0; k < 16 * RESULT_CHUNKS; k += 32)
      if (k < bytes - first)
        to[k] = from[k];
    from += 16 * LINES * RESULT_PITCH, to += LINES * stride;
  }
}

kernel GROUP(ITEMS, 1, 1) void warp_tiles(TENSOR2(src), TENSOR2(inverse), TENSOR2(boxes),
                                          TENSOR1(blank), TENSOR2(out), long left, long top,
                                          long right, long bottom, int width, int height,
                                          int border, int margin) {
  local uint4 staged[MOST_CHUNKS + 1]; // `read_pair` reads a little too far
  local uint4 results[TILE_ROWS * RESULT_PITCH];
  local term terms[TILE_COLUMNS + TILE_ROWS];
  const uint item = get_local_id(0), across = get_group_id(0), down = get_group_id(1);
  const long x = left + (long)across * TILE_COLUMNS, y = top + (long)down * TILE_ROWS;
  const int columns = min(right - x, (long)TILE_COLUMNS), rows = min(bottom - y, (long)TILE_ROWS);
  const source from = {
      START(char, src), START(uchar, blank), src_stride_y, width, height, CHANNELS, border};
  const box part = ROW(box, boxes, down)[across];
  find_terms(terms, START(double, inverse), x, y, item);
  if (part.lines)
    stage(staged, from, part, margin, item);
  barrier(CLK_LOCAL_MEM_FENCE);

  if (part.lines)
    mix_tile(results, staged, terms, part, item);
  barrier(CLK_LOCAL_MEM_FENCE);

  if (part.lines) {
    write_tile(ROW(uchar, out, y) + x * CHANNELS, out_stride_y, results, columns * CHANNELS, rows,
               item);
  } else { // the warp shrinks the image much, or is wild
    ROLLED_FOR (uint at = item; at < TILE_COLUMNS * rows; at += ITEMS) {
      const long column = x + at % TILE_COLUMNS, row = y + at / TILE_COLUMNS;
      const double2 point = point_at(planes_of(START(double, inverse)), column, row);
      if (column < right)
        sample_point(ROW(uchar, out, row) + column * CHANNELS, from, point.x, point.y);
    }
  }
}
