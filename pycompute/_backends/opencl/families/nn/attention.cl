// Attention. Both kernels walk the keys in blocks, and keep for each query its highest score so
// far, the peak, and sums that are weighted by exp(score - peak). A group makes COLUMNS columns.
// The y axis counts queries or keys, and z and w are the batch.

enum { CLEARS_NONE, CLEARS_MASKED, CLEARS_ALL };
enum { NO_MASK, ADDS, HIDES_FALSE, HIDES_TRUE }; // MASK0 to MASK2

#define ARGUMENTS                                                                                  \
  TENSOR4(q), TENSOR4(k), TENSOR4(v), TENSOR4(out), TENSOR4(mask0), TENSOR4(mask1),                \
      TENSOR4(mask2), float fill0, float fill1, float fill2, float scale, long queries, long keys, \
      long width, long value_width, long depth, long diagonal, long clears
#define BATCH_PLACE const long z = get_group_id(2) % depth, w = get_group_id(2) / depth
#define AT(t, x, y) AT4(float, t, x, y, z, w)

#define APPLY_MASK(n, score, query, key)                                                           \
  if (MASK##n == ADDS)                                                                             \
    score += *AT(mask##n, key, query);                                                             \
  else if (MASK##n != NO_MASK &&                                                                   \
           !*AT4(uchar, mask##n, key, query, z, w) == (MASK##n == HIDES_FALSE))                    \
    score = fill##n;
#define APPLY_MASKS(score, query, key)                                                             \
  if ((key) < keys && (key) <= (query) + diagonal && (query) < queries) {                          \
    APPLY_MASK(0, score, query, key)                                                               \
    APPLY_MASK(1, score, query, key)                                                               \
    APPLY_MASK(2, score, query, key)                                                               \
  } else {                                                                                         \
    score = -INFINITY;                                                                             \
  }

// A finite peak to start from makes the weight of a score of -inf 0, and not NaN.
#define FIRST_PEAK (-FLT_MAX)

// A query's weighted mean. `tainted` is the sum of the values times 0, which is all that is left if
// the weights are cleared.
INLINE float mean_of(float sum, float total, float tainted, long clears) {
  const bool is_cleared = total == 0 ? clears != CLEARS_NONE : isnan(total) && clears == CLEARS_ALL;
  return is_cleared ? tainted : sum / total;
}

#if SIDE
// A group of SIDE² work-items takes a tile of queries. Each has 4 queries, with 4 keys of a block
// and with PACKS packs of 4 columns.
enum { TILE = 4 * SIDE, STEP = SIDE, PACKS = COLUMNS / TILE, PITCH = SIDE + 1 };

#if SIDE > 4
#define EACH(i, count) UNROLLED_FOR (int i = 0; i < (count); i++)
#else // a CPU's driver would take seconds to compile that
#define EACH(i, count) ROLLED_FOR (int i = 0; i < (count); i++)
#endif
#define LANE(pack, i) ((i) == 0 ? (pack).x : (i) == 1 ? (pack).y : (i) == 2 ? (pack).z : (pack).w)

kernel GROUP(SIDE, SIDE, 1) void attend_by_tiles(ARGUMENTS) {
  // STEP columns of the queries and of the keys, transposed; or STEP rows of values.
  local float4 staged[2 * STEP * PITCH], weights[TILE][PITCH], parts[SIDE][PITCH];
  local int votes[2];
  BATCH_PLACE;
  const int across = get_local_id(0), down = get_local_id(1);
  // Under a causal mask the last queries take longest, so they go first.
  const long top = (get_num_groups(1) - 1 - get_group_id(1)) * TILE, query = top + 4 * down;
  const long column = get_group_id(0) * COLUMNS + 4 * across;
  float4 peak = FIRST_PEAK, total = 0, sums[4][PACKS], tainted[PACKS];
  EACH(p, PACKS) {
    tainted[p] = 0;
    EACH(i, 4) { sums[i][p] = 0; }
  }
  if (!across && !down)
    votes[0] = votes[1] = -1;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int block = 0; (long)block * TILE < keys; block++) {
    // This work-item's keys are SIDE apart, so that neighbours read neighbours in a mask.
    const long first = (long)block * TILE, key = first + across;
    bool needs_scores = first <= top + TILE - 1 + diagonal;
    if (MASK0 > ADDS || MASK1 > ADDS || MASK2 > ADDS) {
      bool is_kept = false;
      EACH(j, 4) EACH(i, 4) {
        float score = NAN;
        APPLY_MASKS(score, query + i, key + j * SIDE)
        is_kept |= isnan(score);
      }
      if (is_kept)
        atomic_xchg(&votes[0], block);
      barrier(CLK_LOCAL_MEM_FENCE);
      needs_scores = votes[0] == block;
    }

    float4 scores[4] = {0, 0, 0, 0}; // for each key
    for (long x = 0; x < (needs_scores ? width : 0); x += STEP) {
      float of_q[4], of_k[4];
      EACH(i, 4) {
        const long other = first + down + i * SIDE;
        const bool is_inside = x + across < width;
        of_q[i] = is_inside && query + i < queries ? *AT(q, x + across, query + i) * scale : 0;
        of_k[i] = is_inside && other < keys ? *AT(k, x + across, other) : 0;
      }
      staged[across * PITCH + down] = vload4(0, of_q);
      staged[(STEP + across) * PITCH + down] = vload4(0, of_k);
      barrier(CLK_LOCAL_MEM_FENCE);
      EACH(t, STEP) {
        const float4 a = staged[t * PITCH + down], b = staged[(STEP + t) * PITCH + across];
        EACH(j, 4) { scores[j] = fma(a, (float4)LANE(b, j), scores[j]); }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    float4 highest = peak;
    EACH(j, 4) {
      float own[4];
      EACH(i, 4) {
        own[i] = LANE(scores[j], i);
        APPLY_MASKS(own[i], query + i, key + j * SIDE)
      }
      highest = fmax(highest, scores[j] = vload4(0, own));
    }
    parts[down][across] = highest;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(t, SIDE) { highest = fmax(highest, parts[down][t]); }
    const float4 decay = exp(peak - highest);
    float4 added = 0;
    EACH(j, 4) { added += weights[across + j * SIDE][down] = exp(scores[j] - highest); }
    peak = highest, total = fma(total, decay, added);
    EACH(i, 4) EACH(p, PACKS) { sums[i][p] *= LANE(decay, i); }
    if (any(added != 0))
      atomic_xchg(&votes[1], block);

    // Weights of 0 matter only to values that are not finite.
    for (int y = 0; y < TILE; y += STEP) {
      EACH(p, PACKS) {
        const long row = first + y + down, x = column + p * TILE;
        float own[4];
        EACH(i, 4) { own[i] = row < keys && x + i < value_width ? *AT(v, x + i, row) : 0; }
        tainted[p] += 0 * (staged[(p * STEP + down) * PITCH + across] = vload4(0, own));
        if (any(isnan(tainted[p])))
          atomic_xchg(&votes[1], block);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (votes[1] == block)
        EACH(t, STEP) {
          const float4 a = weights[y + t][down];
          EACH(p, PACKS) {
            const float4 b = staged[(p * STEP + t) * PITCH + across];
            EACH(i, 4) { sums[i][p] = fma((float4)LANE(a, i), b, sums[i][p]); }
          }
        }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

  parts[down][across] = total;
  EACH(p, PACKS) { staged[(p * STEP + down) * PITCH + across] = tainted[p]; }
  barrier(CLK_LOCAL_MEM_FENCE);
  total = 0;
  EACH(t, SIDE) {
    total += parts[down][t];
    EACH(p, PACKS) { tainted[p] += staged[(p * STEP + t) * PITCH + across]; }
  }
  EACH(i, 4) EACH(p, PACKS) EACH(j, 4) {
    const long x = column + p * TILE + j;
    if (query + i < queries && x < value_width)
      *AT(out, x, query + i) =
          mean_of(LANE(sums[i][p], j), LANE(total, i), LANE(tainted[p], j), clears);
  }
}
#else
// A group of ITEMS takes one query. Each work-item has a key of the block, and then one column of
// some of its values.
enum { SLICE_KEYS = COLUMNS };

kernel GROUP(ITEMS, 1, 1) void attend_by_rows(ARGUMENTS) {
  local float weights[ITEMS], parts[ITEMS], totals[ITEMS], taints[ITEMS];
  BATCH_PLACE;
  const int item = get_local_id(0), slice = item / COLUMNS;
  const long query = get_group_id(1), column = get_group_id(0) * COLUMNS + item % COLUMNS;
  float peak = FIRST_PEAK, total = 0, sum = 0, tainted = 0; // of this work-item's slices
  for (long first = 0; first < keys; first += ITEMS) {
    const long key = first + item, start = first + slice * SLICE_KEYS;
    global const float *of_q = AT(q, 0, query), *of_k = AT(k, 0, min(key, keys - 1));
    float4 products = 0;
    _Pragma("unroll 4") for (long x = 0; x < width / 4; x++) products =
        fma(vload4(x, of_q) * scale, vload4(x, of_k), products);
    float score = (products.x + products.y) + (products.z + products.w);
    for (long x = width & ~3; x < width; x++)
      score = fma(of_q[x] * scale, of_k[x], score);
    APPLY_MASKS(score, query, key)
    parts[item] = score;
    barrier(CLK_LOCAL_MEM_FENCE);
    float highest = peak;
    for (int t = 0; t < SLICE_KEYS; t++)
      highest = fmax(highest, parts[slice * SLICE_KEYS + t]);
    weights[item] = exp(score - highest);
    barrier(CLK_LOCAL_MEM_FENCE);
    float added = 0, weighted = 0;
    const int count = column < value_width ? clamp(keys - start, 0L, (long)SLICE_KEYS) : 0;
    _Pragma("unroll 8") for (int t = 0; t < count; t++) {
      const float weight = weights[slice * SLICE_KEYS + t], value = *AT(v, column, start + t);
      added += weight, weighted = fma(weight, value, weighted), tainted += 0 * value;
    }
    const float decay = exp(peak - highest);
    peak = highest, total = fma(total, decay, added), sum = fma(sum, decay, weighted);
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  parts[item] = peak, weights[item] = sum, totals[item] = total, taints[item] = tainted;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice || column >= value_width)
    return;
  for (int other = item; other < ITEMS; other += COLUMNS)
    peak = fmax(peak, parts[other]);
  sum = total = tainted = 0;
  for (int other = item; other < ITEMS; other += COLUMNS) {
    const float decay = exp(parts[other] - peak);
    sum = fma(weights[other], decay, sum), total = fma(totals[other], decay, total);
    tainted += taints[other];
  }
  *AT(out, column, query) = mean_of(sum, total, tainted, clears);
}
#endif
