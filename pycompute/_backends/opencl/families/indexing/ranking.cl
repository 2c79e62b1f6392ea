// A stable sort of lines of T that keeps only their best. Short runs are sorted by counting, and
// then merged in pairs: each element finds its place by a search in the other run. NaN is the
// largest, and -0 equals 0.

// The least key is the best.
INLINE ulong key_of(T value, long largest) {
  const ulong top_bit = 1UL << 63;
#if T_FLOAT
#if T_SIZE == 4
  const long bits = (long)((ulong)as_uint(value) << 32);
#else
  const long bits = as_long(value);
#endif
  const ulong key = isnan(value) ? ULONG_MAX : bits < 0 ? -(ulong)bits : bits | top_bit;
#else
  const ulong key = (ulong)value ^ (T_SIGNED ? top_bit : 0);
#endif
  return largest ? ~key : key;
}

// `runs` has pairs of a key and an index. A run that started as `run` elements keeps `room` of
// them.
kernel void sort_runs(TENSOR2(src), TENSOR2(runs), long length, long lines, long run, long room,
                      long largest) {
  const long x = get_global_id(0), y = get_global_id(1), first = x / run * run;
  if (x >= length || y >= lines)
    return;
  const ulong key = key_of(*AT2(T, src, x, y), largest);
  long place = 0;
  for (long other = first; other < min(first + run, length); other++) {
    const ulong rival = key_of(*AT2(T, src, other, y), largest);
    place += rival < key || (rival == key && other < x);
  }
  if (place < room)
    *AT2(ulong2, runs, x / run * room + place, y) = (ulong2)(key, x);
}

kernel void merge_runs(TENSOR2(runs), TENSOR2(merged), long length, long lines, long run, long room,
                       long merged_room) {
  const long x = get_global_id(0), y = get_global_id(1), own = x / room, other = own ^ 1;
  if (y >= lines || x % room >= length - own * run)
    return;
  const ulong2 item = *AT2(ulong2, runs, x, y);
  long low = 0, high = clamp(length - other * run, 0L, room);
  while (low < high) {
    const long middle = (low + high) / 2;
    const ulong rival = AT2(ulong2, runs, other * room + middle, y)->x;
    if (rival < item.x || (rival == item.x && other < own))
      low = middle + 1;
    else
      high = middle;
  }
  const long place = x % room + low;
  if (place < merged_room)
    *AT2(ulong2, merged, own / 2 * merged_room + place, y) = item;
}

kernel void take_best(TENSOR2(src), TENSOR2(runs), TENSOR2(values), TENSOR2(indices), long count,
                      long lines) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= count || y >= lines)
    return;
  const long index = AT2(ulong2, runs, x, y)->y;
  *AT2(long, indices, x, y) = index;
  *AT2(T, values, x, y) = *AT2(T, src, index, y);
}
