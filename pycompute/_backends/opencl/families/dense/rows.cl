// Folds each line of `a` along x, for gemv and reduce. A group takes LINES lines at a time, with
// LANES work-items for each. With ACROSS, neighbouring items have neighbouring lines.

#include "dense/rows_fetch.cl"

#if ACROSS
#define SHAPE GROUP(LINES, LANES, 1)
#else
#define SHAPE GROUP(LANES, LINES, 1)
#endif

// So many lanes of a line lie in one whole warp.
#define WARP_LANES (!NVIDIA || ACROSS || LINES * LANES % 32 ? 1 : LANES < 32 ? LANES : 32)

// The first lane gets the result of all.
INLINE partial merge_lanes(partial own, int lane, local partial *all) {
  const int gap = ACROSS ? LINES : 1;
  if (LANES > WARP_LANES) {
    local partial *slot = all + get_local_id(1) * (ACROSS ? LINES : LANES) + get_local_id(0);
    *slot = own;
    for (int distance = LANES / 2; distance >= WARP_LANES; distance /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (lane < distance)
        *slot = merged(*slot, slot[distance * gap]);
    }
    own = *slot;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#if NVIDIA
  UNROLLED_FOR (int distance = WARP_LANES / 2; distance; distance /= 2)
    own = merged(own, from_neighbour(own, distance));
#endif
  return own;
}

// Lines are cut into segments of `span` elements, whose results lie along x in the outputs; `count`
// is that of all segments of all lines. PLAIN promises one matrix and one segment.
//
// Sums become alpha * sum + beta * addend, and wide ones sum / divisor. For extremes, alpha is the
// sign. A result that `is_partial` has two parts: a value in `out`, and in `places` a shrunk sum or
// a place. PLACE, if it `looks_up`, reports what `origins` has at the place.
kernel SHAPE void fold_lines(TENSOR3(a), TENSOR3(weights), TENSOR3(addend), TENSOR3(origins),
                             TENSOR3(out), TENSOR3(places), long length, long rows, long batch,
                             long count, int span, int is_partial, int looks_up, T alpha, T beta,
                             T divisor) {
  local partial partials[LANES > WARP_LANES ? LINES * LANES : 1];
#if POLICY == LOCAL
  local pack tiles[LINES][UNROLL * LANES];
#endif
  const int lane = LANES > 1 ? get_local_id(ACROSS) : 0, row = get_local_id(!ACROSS);
  for (long first = get_group_id(0) * LINES; first < count; first += get_num_groups(0) * LINES) {
    const bool exists = first + row < count;
    const long index = exists ? first + row : first, layer = PLAIN ? 0 : index / rows;
    const long segment = PLAIN || layer < batch ? 0 : layer / batch, start = segment * span;
    const long y = index - layer * rows, z = layer - segment * batch;
    const line l = {AT3(char, a, start, y, z),
                    AT3(char, weights, start, y, z),
                    a_stride_x,
                    weights_stride_x,
                    exists ? (int)(PLAIN ? length : min(length - start, (long)span)) : 0,
                    FOLD < LEAST ? 1 : alpha};
#if POLICY == LOCAL
    partial result = fold_from_local(&l, lane, min(length, (long)span), tiles[row]);
#else
    partial result = fold_from_global(&l, lane);
#endif
    result = merge_lanes(SIMD > 1 ? absorb_tail(result, &l, lane) : result, lane, partials);
    if (exists && !lane) {
#if IS_WIDE
      T value = is_partial ? result.value : quotient(result, divisor);
      if (is_partial)
        *AT3(T, places, segment, y, z) = result.shrunk;
#else
      T value = result.value * alpha;
#endif
      if (FOLD < LEAST && beta != 0)
        value = fma(*AT3(T, addend, 0, y, z), beta, value);
      if (FOLD != PLACE || is_partial)
        *AT3(T, out, segment, y, z) = value;
#if FOLD == PLACE
      const long place = start + result.place;
      *AT3(long, places, segment, y, z) = looks_up ? *AT3(long, origins, place, y, z) : place;
#endif
    }
  }
}
