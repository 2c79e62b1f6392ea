"""Dense matrices: products, reductions and solvers."""
