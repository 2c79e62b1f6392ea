// The integral image, in the type SUM: running sums down each column, in bands of rows, and then
// along each row.
#include "packs.cl"
#include "statistics/groups.cl"
#include "statistics/values.cl"

// Each band but the last leaves its column sums in a row of `totals`.
kernel void sum_bands(TENSOR2(src), TENSOR2(totals), long length, long bands, long band_rows) {
  const long x = get_global_id(0), band = get_global_id(1);
  if (x >= length || band >= bands)
    return;
  SUM sum = 0;
  for (long y = band * band_rows; y < (band + 1) * band_rows; y++)
    sum += value_of(ROW(T, src, y)[x]);
  ROW(SUM, totals, band)[x] = sum;
}

// Running sums down each band of `src`, from the sum of the earlier bands on.
kernel void sum_down(TENSOR2(src), TENSOR2(totals), TENSOR2(out), long length, long height,
                     long band_rows) {
  const long x = get_global_id(0), band = get_global_id(1), top = band * band_rows;
  if (x >= length || top >= height)
    return;
  SUM sum = 0;
  for (long earlier = 0; earlier < band; earlier++)
    sum += ROW(SUM, totals, earlier)[x];
  // A compiler may not move a load before a store, so several are made at a time.
  enum { BATCH = 8 };
  for (long y = top, stop = min(top + band_rows, height); y < stop; y += BATCH) {
    T values[BATCH];
    UNROLLED_FOR (int k = 0; k < BATCH; k++)
      values[k] = ROW(T, src, min(y + k, stop - 1))[x];
    UNROLLED_FOR (int k = 0; k < BATCH; k++)
      if (y + k < stop)
        ROW(SUM, out, y + k)[x] = sum += value_of(values[k]);
  }
}

// For many channels: a group for each channel of each row, in place.
kernel GROUP(ITEMS, 1, 1) void sum_across_channel(TENSOR2(out), long length, long channels) {
  local SUM shared[ITEMS];
  global SUM *row = ROW(SUM, out, get_group_id(0) / channels);
  SUM carry = 0;
  for (long start = get_group_id(0) % channels; start < length; start += ITEMS * channels) {
    const long at = start + get_local_id(0) * channels;
    const SUM value = at < length ? row[at] : 0;
    SUM total;
    const SUM before = sum_before(value, shared, &total) + carry;
    if (at < length)
      row[at] = before + value;
    carry += total;
  }
}

// A group for each row, in place. A work-item takes PIXELS neighbours at a time.
kernel GROUP(ITEMS, 1, 1) void sum_across(TENSOR2(out), long length) {
  enum { PIXELS = 16 / SUM_SIZE, LANES = PIXELS * CHANNELS };
  local SUM shared[ITEMS];
  global SUM *row = ROW(SUM, out, get_group_id(0));
  SUM carries[CHANNELS] = {0};
  for (long start = 0; start < length; start += ITEMS * LANES) {
    const long at = start + get_local_id(0) * LANES;
    const bool whole = at + LANES <= length;
    PACK(SUM, LANES) pack;
    if (whole)
      load_words(pack.words, row + at, sizeof pack);
    else
      UNROLLED_FOR (int k = 0; k < LANES; k++)
        pack.lanes[k] = at + k < length ? row[at + k] : 0;
    UNROLLED_FOR (int k = CHANNELS; k < LANES; k++)
      pack.lanes[k] += pack.lanes[k - CHANNELS];
    UNROLLED_FOR (int c = 0; c < CHANNELS; c++) {
      SUM total;
      const SUM before = sum_before(pack.lanes[LANES - CHANNELS + c], shared, &total) + carries[c];
      UNROLLED_FOR (int k = c; k < LANES; k += CHANNELS)
        pack.lanes[k] += before;
      carries[c] += total;
    }
    if (whole)
      store_words(row + at, pack.words, sizeof pack);
    else
      UNROLLED_FOR (int k = 0; k < LANES; k++)
        if (at + k < length)
          row[at + k] = pack.lanes[k];
  }
}
