// Hysteresis: edges flood the weak pixels of one tile at a time, in registers.
//
// A tile is visited again only when an edge has come to touch one of its weak pixels, which that
// visit turns into an edge. So the time is linear, however the edges wind.
#include "image/features/canny.h"

// Each 16-bit lane joined with the two beside it.
#if defined(PC_AVX2)
WORD vint spread_across(vint a) {
  const vint before = _mm256_alignr_epi8(a, _mm256_permute2x128_si256(a, a, 0x08), 14);
  const vint after = _mm256_alignr_epi8(_mm256_permute2x128_si256(a, a, 0x81), a, 2);
  return v_or(v_or(a, after), before);
}
#elif defined(PC_AVX512)
WORD vint spread_across(vint a) {
  const vint before = _mm512_alignr_epi8(a, _mm512_alignr_epi64(a, v_zero(), 6), 14);
  const vint after = _mm512_alignr_epi8(_mm512_alignr_epi64(v_zero(), a, 2), a, 2);
  return v_or(v_or(a, after), before);
}
#elif defined(PC_SSE4)
WORD vint spread_across(vint a) {
  return v_or(v_or(a, _mm_slli_si128(a, 2)), _mm_srli_si128(a, 2));
}
#elif defined(PC_NEON)
WORD vint spread_across(vint a) {
  const uint16x8_t lanes = (uint16x8_t)a, zero = vdupq_n_u16(0);
  return v_or(v_or(a, (vint)vextq_u16(zero, lanes, 7)), (vint)vextq_u16(lanes, zero, 1));
}
#else
WORD vint spread_across(vint a) {
  return LANES(u16, a.u16[pc_max(i - 1, 0)] | a.u16[i] | a.u16[pc_min(i + 1, I16_LANES - 1)]);
}
#endif

PC_INLINE vint spread_down(vint a) { return v_or(v_or(a, i16_shl(a, 1)), u16_shr(a, 1)); }

PC_INLINE vint load_spread(const uint16_t *lanes) {
  return v_or(v_or(v_load(lanes - 1), v_load(lanes)), v_load(lanes + 1));
}

typedef struct {
  canny_planes planes;
  int64_t first, stop; // the tiles that may be read; another thread may be at the others
  int64_t *top;
} flood;

PC_INLINE const uint16_t *lanes_of(const flood *f, const uint16_t *plane, int64_t tile) {
  return tile >= f->first && tile < f->stop ? plane + tile * TILE_COLUMNS : f->planes.none;
}

PC_INLINE void call_for(flood *f, int64_t tile, bool touched) {
  if (touched && !f->planes.waiting[tile]) {
    f->planes.waiting[tile] = true;
    *f->top++ = tile;
  }
}

// Asks for a visit to `tile` and to the tile on either side, for each that has a weak pixel next to
// one of the edge pixels in `bits`.
PC_INLINE void call_for_strip(flood *f, int64_t tile, vint bits) {
  const uint16_t *weak = lanes_of(f, f->planes.weak, tile);
  if (!v_any(v_and(bits, load_spread(weak))))
    return;
  uint16_t columns[TILE_COLUMNS];
  v_store(columns, bits);
  call_for(f, tile, v_any(v_and(spread_across(bits), v_load(weak))));
  call_for(f, tile - 1, columns[0] & weak[-1]);
  call_for(f, tile + 1, columns[TILE_COLUMNS - 1] & weak[TILE_COLUMNS]);
}

PC_INLINE void visit(flood *f, int64_t tile) {
  uint16_t *edges = f->planes.edges + tile * TILE_COLUMNS;
  uint16_t *weak = f->planes.weak + tile * TILE_COLUMNS;
  const int64_t above = tile - f->planes.pitch, below = tile + f->planes.pitch;
  f->planes.waiting[tile] = false;
  const vint open = v_load(weak);
  if (!v_any(open))
    return;
  const vint entering = v_or(u16_shr(load_spread(lanes_of(f, f->planes.edges, above)), 15),
                             i16_shl(load_spread(lanes_of(f, f->planes.edges, below)), 15));
  vint grown = v_and(v_or(spread_down(load_spread(edges)), entering), open), before;
  if (!v_any(grown))
    return;
  do {
    before = v_and(spread_down(spread_across(grown)), open);
    grown = v_and(spread_down(spread_across(before)), open);
  } while (v_any(v_xor(grown, before)));

  uint16_t columns[TILE_COLUMNS];
  v_store(columns, spread_down(grown));
  call_for(f, tile - 1, columns[0] & weak[-1]);
  call_for(f, tile + 1, columns[TILE_COLUMNS - 1] & weak[TILE_COLUMNS]);
  call_for_strip(f, above, i16_shl(grown, 15));
  call_for_strip(f, below, u16_shr(grown, 15));
  v_store(edges, v_or(v_load(edges), grown));
  v_store(weak, v_clear(open, grown));
}

void canny_follow(const canny_planes *planes, strip_range from, strip_range within) {
  const int64_t first = from.first * planes->pitch, stop = from.stop * planes->pitch;
  int64_t *const bottom = planes->stack + within.first * planes->pitch;
  flood f = {*planes, within.first * planes->pitch, within.stop * planes->pitch, bottom};
  memset(planes->waiting + first, true, stop - first);
  for (int64_t strip = first; strip < stop; strip += planes->pitch)
    for (int64_t tile = strip; tile < strip + planes->pitch - SPARE_TILES; tile++)
      for (*f.top++ = tile; f.top > bottom;)
        visit(&f, *--f.top);
}
