// alpha * a @ b + beta * c in tiles, for a batch of matrices with any strides.

// A matrix from the tile's corner on.
typedef struct {
  global char *corner;
  long by_row, by_column;
} matrix;

typedef struct {
  matrix a, b, c, out; // b is transposed, so that k counts the columns of both factors
  T alpha, beta;
} product;

INLINE void skip_terms(product *p, long terms) {
  p->a.corner += terms * p->a.by_column, p->b.corner += terms * p->b.by_column;
}

#define SKIPS_CHECKS (NVIDIA && TILE_M * TILE_N >= 64 * 128) // smaller tiles gain nothing
#include "dense/gemm_tile.cl"

INLINE global T *element(matrix m, long row, long column) {
  return (global T *)(m.corner + row * m.by_row + column * m.by_column);
}

INLINE quad load_factor(matrix m, int line, long k, const int width, const bool along_k) {
  if (width == 1)
    return *element(m, line, k);
  return *(global const quad *)(along_k ? element(m, line, 0) + k : element(m, 0, k) + line);
}

INLINE quad load_a(const product *p, int row, long k) {
  return load_factor(p->a, row, k, A_WIDTH, A_ALONG_K);
}

INLINE quad load_b(const product *p, int column, long k) {
  return load_factor(p->b, column, k, B_WIDTH, B_ALONG_K);
}

INLINE bool has_quads(matrix m) {
  return m.by_column == sizeof(T) && ((size_t)m.corner | m.by_row) % sizeof(quad) == 0;
}

INLINE void store_result(const product *p, int row, int column, T scaled) {
  *element(p->out, row, column) =
      p->beta != 0 ? fma(*element(p->c, row, column), p->beta, scaled) : scaled;
}

INLINE void store_results(const product *p, int row, int column, quad sums, int count) {
  sums *= p->alpha;
  if (count >= 4 && has_quads(p->out) && has_quads(p->c)) {
    if (p->beta != 0)
      sums = fma(*(global const quad *)(element(p->c, row, 0) + column), (quad)(p->beta), sums);
    *(global quad *)(element(p->out, row, 0) + column) = sums;
    return;
  }
  _Pragma("unroll 1") for (int j = 0; j < min(count, 4); j++, sums = sums.yzwx)
      store_result(p, row, column + j, sums.x);
}

// The terms are cut into parts of `depth`, whose sums go to the slowest axis of `out`.
kernel GROUP(ITEMS, 1, 1) void gemm(TENSOR3(a), TENSOR3(b), TENSOR3(c), TENSOR4(out), long rows,
                                    long columns, long terms, long depth, uint batch, T alpha,
                                    T beta) {
  local quad memory[TILE_QUADS];
  const uint across = (columns + TILE_N - 1) / TILE_N, down = (rows + TILE_M - 1) / TILE_M;
  const uint tile = get_group_id(0), layer = tile / across / down;
  const long x = (long)(tile % across) * TILE_N, y = (long)(tile / across % down) * TILE_M;
  const long z = layer % batch, part = layer / batch;
  const product p = {{AT3(char, a, 0, y, z), a_stride_y, a_stride_x},
                     {AT3(char, b, x, 0, z), b_stride_x, b_stride_y},
                     {AT3(char, c, x, y, z), c_stride_y, c_stride_x},
                     {AT4(char, out, x, y, z, part), out_stride_y, out_stride_x},
                     alpha,
                     beta};
  multiply_tile(&p, memory, min(rows - y, (long)TILE_M), min(columns - x, (long)TILE_N),
                part * depth, min(terms, (part + 1) * depth));
}
