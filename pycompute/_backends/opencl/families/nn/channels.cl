// A work-item makes LANES (1 or 4) channels of one pixel of an NHWC array of T. Four are aligned.

#if LANES == 1
#define VECTOR(type) type
#else
#define VECTOR(type) PASTE(type, LANES)
#endif
#define CHANNELS(t, n, y, x, c) (*(global VECTOR(T) *)AT4(T, t, c, x, y, n))

// Names the item's place: `row` in the window of `out`, and `y` in the whole result.
#define ITEM_PARAMETERS TENSOR4(out), long width, long packs, long rows, long images, long top
#define FIND_ITEM                                                                                  \
  const long item = get_global_id(0), n = get_global_id(2), row = get_global_id(1), y = top + row; \
  if (item >= width * packs || row >= rows || n >= images)                                         \
    return;                                                                                        \
  const long x = (item | packs) >> 32 ? item / packs : (uint)item / (uint)packs;                   \
  const long c = (item - x * packs) * LANES

#define GEOMETRY_PARAMETERS                                                                        \
  long size_y, long size_x, long stride_y, long stride_x, long pad_top, long pad_left,             \
      long pad_bottom, long pad_right, long dilation_y, long dilation_x
