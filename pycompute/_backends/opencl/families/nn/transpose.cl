// Transposes planes of T through a tile of local memory, so that both sides are coalesced.

enum { TILE = 32 };

// `in` is dense along x, and `out`, which has the same axes, along y.
kernel GROUP(TILE, ROWS, 1) void transpose(TENSOR3(in), TENSOR3(out), long width, long height) {
  local T tile[TILE][TILE + 1];
  const long left = get_group_id(0) * TILE, top = get_group_id(1) * TILE, z = get_global_id(2);
  const int lane = get_local_id(0);
  for (int i = get_local_id(1); i < TILE; i += ROWS)
    if (left + lane < width && top + i < height)
      tile[i][lane] = *AT3(T, in, left + lane, top + i, z);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(1); i < TILE; i += ROWS)
    if (left + i < width && top + lane < height)
      *AT3(T, out, left + i, top + lane, z) = tile[lane][i];
}
