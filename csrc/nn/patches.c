#include "nn/patches.h"

#include "nn/partial.h"

// Copies runs that start `hop` bytes apart in a row of the image, and may reach beyond it.
PC_INLINE void copy_runs(const char *row, uint64_t row_bytes, int64_t start, int64_t hop,
                         int64_t length, uint8_t fill, int64_t count, char *to, int64_t step) {
  for (; count > 0; count--, start += hop, to += step) {
    if (__builtin_expect(start >= 0 && (uint64_t)(start + length) <= row_bytes, 1)) {
      copy_run(to, row + start, length);
      continue;
    }
    const int64_t first = pc_max(start, 0), stop = pc_min(start + length, row_bytes);
    memset(to, fill, length);
    if (first < stop)
      memcpy(to + first - start, row + first, stop - first);
  }
}

void gather_patches(const patch_source *source, place at, int64_t count, int64_t first,
                    int64_t bytes, void *to, int64_t step) {
  const patch_source s = *source;
  const int64_t pixel_bytes = s.x->shape[3] * s.x->itemsize;
  // The taps of a row are often one run.
  const int64_t joined = s.depth == pixel_bytes && s.dilation[1] == 1 ? s.size[1] : 1;
  const int64_t run = joined * s.depth, first_tap = first ? first / run * joined : 0;
  const int64_t first_i = first_tap / s.size[1], first_j = first_tap % s.size[1];
  for (char *rows = to; count > 0; at = next_row(s.pixels, at)) {
    const int64_t pixels = pc_min(count, s.pixels.width - at.x);
    int64_t i = first_i, j = first_j, skipped = first - first_tap * s.depth;
    for (int64_t done = 0, length; done < bytes; done += length, skipped = 0) {
      const int64_t y = at.y * s.stride[0] - s.padding[0] + i * s.dilation[0],
                    x = at.x * s.stride[1] - s.padding[1] + j * s.dilation[1];
      const bool is_inside = y >= 0 && y < s.x->shape[1];
      length = pc_min(run - skipped, bytes - done);
      copy_runs(pixel_at(s.x, at.image, is_inside ? y : 0, 0),
                is_inside ? s.x->shape[2] * pixel_bytes : 0, x * pixel_bytes + s.offset + skipped,
                s.stride[1] * pixel_bytes, length, s.fill, pixels, rows + done, step);
      if ((j += joined) == s.size[1])
        i++, j = 0;
    }
    count -= pixels, rows += pixels * step;
  }
}
