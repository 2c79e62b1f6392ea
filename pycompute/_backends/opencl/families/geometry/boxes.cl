// The part of the source that a tile of TILE_ROWS x TILE_COLUMNS results of a warp reads.
#include "geometry/planes.cl"

// Rows from y on, each with `chunks` of 16 bytes from element x on: an odd number, which spreads a
// column over the banks of local memory. It is empty if it is unknown, or has over MOST_CHUNKS.
typedef struct __attribute__((aligned(16))) {
  int x, y;
  ushort chunks, lines;
  uint reciprocal; // of `chunks`
} box;

enum { FAR = 1 << 20, RECIPROCAL_BITS = 20 };

// The line that one of a box's chunks is in.
INLINE uint line_of(box part, uint at) { return at * part.reciprocal >> RECIPROCAL_BITS; }

#if TILE_ROWS
// The corners enclose the tile's points to within a pixel, unless the horizon is near or rounding
// counts for much.
INLINE box box_of(planes by, double x, double y) {
  const double last_x = x + (TILE_COLUMNS - 1), last_y = y + (TILE_ROWS - 1);
  const planes magnitudes = {fabs(by.per_column), fabs(by.per_row), fabs(by.origin)};
  const double3 terms = planes_at(magnitudes, last_x, last_y);
  double2 least = FAR, most = -FAR;
  bool is_sure = true;
  UNROLLED_FOR (int corner = 0; corner < 4; corner++) {
    const double3 at = planes_at(by, corner & 1 ? last_x : x, corner & 2 ? last_y : y);
    const double2 point = projected(at);
    is_sure &= at.z > LEAST_DEPTH && terms.x + terms.y + FAR * terms.z < 0x1p47 * at.z &&
               fabs(point.x) + fabs(point.y) < FAR;
    least = fmin(least, point), most = fmax(most, point);
  }
  if (!is_sure)
    return (box){0};
  // One pixel on each side is for rounding, and another for the second neighbour.
  const int2 start = convert_int2(floor(least)) - 1, stop = convert_int2(floor(most)) + 3;
  const int first = start.x * CHANNELS & -16;
  const int chunks = (stop.x * CHANNELS - first + 15) >> 4 | 1, lines = stop.y - start.y;
  if ((long)chunks * lines > MOST_CHUNKS)
    return (box){0};
  return (box){first, start.y, chunks, lines, (1 << RECIPROCAL_BITS) / chunks + 1};
}
#endif
