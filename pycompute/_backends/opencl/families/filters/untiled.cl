// The stencil driver for any pixels. An item makes one element of each row, and leaves it to the
// cache to share the source with its neighbours.

// The ring holds the partial results of the last HEIGHT rows, oldest first.
INLINE void push_row(partial *ring, image src, long y, const long *columns, const VALUE *taps) {
  const long row = source_row(src, y);
  VALUE values[WIDTH];
  UNROLLED_FOR (int k = 0; k < WIDTH; k++)
    values[k] = value_of(encoded(element_of(src, row, columns[k])));
  UNROLLED_FOR (int k = 0; k < HEIGHT - 1; k++)
    ring[k] = ring[k + 1];
  ring[HEIGHT - 1] = across(values, ring[HEIGHT - 1], taps);
}

#if MAY_BE_REPAIRED
// (y, x) is the window's first element.
INLINE OUT repaired(image src, long y, long x, int channels, int output, local const VALUE *taps,
                    float divisor) {
  wide_sum sum = {{0}};
  ROLLED_FOR (int i = 0; i < HEIGHT && !isnan(sum.special); i++)
    ROLLED_FOR (int k = 0; k < WIDTH; k++)
      add_wide(
          &sum,
          element_of(src, source_row(src, y + i), source_column(src, x + k * channels, channels)),
          tap_of(output, i, k, taps));
  return wide_quotient(&sum, DIVISOR(divisor), HEIGHT * WIDTH);
}
#endif

kernel void stencil(STENCIL_ARGUMENTS, int channels) {
  local VALUE shared_taps[TAPS + 1];
#ifdef TAPS_ACROSS
  const int items = get_local_size(0) * get_local_size(1);
  for (int k = get_local_id(1) * get_local_size(0) + get_local_id(0); k < TAPS; k += items)
    shared_taps[k] = GIVEN_TAP(k);
#else
  if (!get_local_id(0) && !get_local_id(1))
    UNROLLED_FOR (int k = 0; k < TAPS; k++)
      shared_taps[k] = GIVEN_TAP(k);
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  VALUE taps[TAPS + 1];
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
    taps[k] = shared_taps[k];
  const long x = left + get_global_id(0), start = top + get_global_id(1) * ROWS;
  if (x >= right || start >= bottom || declines(taps))
    return;

  const image src = IMAGE_OF(src);
  const long first_column =
      (STEP > 1 ? x + (x - x % channels) * (STEP - 1) : x) - WIDTH / 2 * channels;
  long columns[WIDTH];
  UNROLLED_FOR (int k = 0; k < WIDTH; k++)
    columns[k] = source_column(src, first_column + k * channels, channels);
  partial ring[HEIGHT];
  UNROLLED_FOR (int k = 0; k < HEIGHT; k++)
    ring[k] = (partial){0};
  const int rows = (min(bottom - start, (long)ROWS) - 1) * STEP + HEIGHT;
  for (int row = 0; row < rows; row++) {
    push_row(ring, src, start * STEP - HEIGHT / 2 + row, columns, taps);
    const int past = row - (HEIGHT - 1);
    if (past < 0 || past % STEP)
      continue;
    const long y = start + past / STEP;
    OUT results[OUTPUTS];
    down(ring, taps, (float2)(divisor, reciprocal), results);
    UNROLLED_FOR (int k = 0; k < OUTPUTS; k++) {
#if MAY_BE_REPAIRED
      if (!isfinite(results[k]))
        results[k] =
            repaired(src, y * STEP - HEIGHT / 2, first_column, channels, k, shared_taps, divisor);
#endif
      (k ? ROW(OUT, second, y) : ROW(OUT, first, y))[x] = results[k];
    }
  }
}
