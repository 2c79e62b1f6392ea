// A work-item multiplies the pivots of an LU, as determinant.h does.

kernel void determinant(TENSOR3(a), TENSOR3(factors), TENSOR2(pivots), TENSOR1(result), long count,
                        int order) {
  const long matrix = get_global_id(0);
  if (matrix >= count)
    return;
  T fraction = 1;
  int exponent = 0;
  for (int k = 0; k < order && fraction != 0; k++) {
    int own, carried;
    const T pivot = frexp(*AT3(T, factors, k, k, matrix), &own);
    fraction = frexp(fraction * (*AT2(int, pivots, k, matrix) == k ? pivot : -pivot), &carried);
    exponent += own + carried;
  }
  bool is_finite = true;
  for (int i = 0; i < order && fraction == 0; i++)
    for (int j = 0; j < order; j++)
      is_finite &= isfinite(*AT3(T, a, j, i, matrix)) != 0;
  const T product = fraction == 0 ? 0 : ldexp(fraction, clamp(exponent, -4096, 4096));
  *AT1(T, result, matrix) = is_finite ? product : NAN;
}
