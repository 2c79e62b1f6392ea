// CG, BiCGSTAB and GMRES, by the scheme of csrc/sparse/krylov/methods.c. Sweeps over the vectors
// leave partial sums, and `decide` makes the next scalars of them. A launch that does not suit the
// stage of the solve does nothing, so the host need not know when a cycle ends.
#include "sparse/krylov_decisions.cl"
#include "sparse/krylov_products.cl"
#include "sparse/krylov_residual.cl"
#include "sparse/krylov_sweeps.cl"
