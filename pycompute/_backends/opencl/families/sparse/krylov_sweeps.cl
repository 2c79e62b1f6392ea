// The passes of an iterative solve over its vectors.
#include "sparse/krylov_state.cl"

kernel GROUP(WIDTH, 1, 1) void sweep(SOLVER_ARGUMENTS, long phase) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  const long count = is_due(&v, phase) ? order : 0, step = v.c->step;
  global T *z = VECTOR(Z), *d = VECTOR(D), *r = VECTOR(R);
  T first = 0, second = 0, third = 0;
  if (phase == BEGIN) {
    const REAL scale = power_of_two(-v.c->exponent), b_scale = power_of_two(-v.c->b_exponent);
    EACH_ELEMENT {
      const T rest = r[k] * scale, side = START(T, b)[k] * b_scale, eased = WEIGHTED(rest, k);
      r[k] = rest, z[k] = eased, d[k] = 0;
      if (method != GMRES)
        VECTOR(P)[k] = VECTOR(Q)[k] = 0;
      if (method == BICGSTAB)
        VECTOR(SHADOW)[k] = rest;
      if (v.c->is_b_zero)
        START(T, x)[k] = 0;
      first += inner(rest, rest), second += inner(rest, eased), third += inner(side, side);
    }
  } else if (phase == CORRECT) {
    const int exponent = v.c->exponent - matrix_exponent;
    const REAL one = power_of_two(exponent / 2), other = power_of_two(exponent - exponent / 2);
    EACH_ELEMENT START(T, x)[k] += (method == GMRES ? z : d)[k] * one * other;
  } else if (phase == COMBINE) {
    EACH_ELEMENT {
      T sum = 0;
      for (long i = 0; i < step; i++)
        sum += times(v.rotated[i], VECTOR(R + i)[k]);
      z[k] = WEIGHTED(sum, k);
    }
  } else if (phase == WEIGH) {
    EACH_ELEMENT first += inner(r[k], z[k]);
  } else if (phase == TURN && method == CG) {
    const REAL beta = real_of(v.s->next_rho) / real_of(v.s->rho);
    EACH_ELEMENT VECTOR(P)[k] = z[k] + beta * VECTOR(P)[k];
  } else if (phase == TURN) {
    const T omega = v.s->omega,
            beta = times(over(v.s->next_rho, v.s->rho), over(v.s->alpha, omega));
    EACH_ELEMENT {
      const T direction = r[k] + times(beta, VECTOR(P)[k] - times(omega, VECTOR(Q)[k]));
      VECTOR(P)[k] = direction, z[k] = WEIGHTED(direction, k);
    }
  } else if (phase == RESCALE) {
    const REAL scale = 1 / v.s->length;
    EACH_ELEMENT {
      const T unit = VECTOR(R + step)[k] * scale;
      VECTOR(R + step)[k] = unit, z[k] = WEIGHTED(unit, k);
    }
  } else if (phase == ORTHOGONALISE) {
    EACH_ELEMENT {
      T rest = VECTOR(R + step + 1)[k];
      OVERLAPPED_FOR (long i = 0; i <= step; i++)
        rest -= times(v.square[step * restart + i], VECTOR(R + i)[k]);
      VECTOR(R + step + 1)[k] = rest, first += inner(rest, rest);
    }
  } else {
    const bool is_second = phase == SECOND_ADVANCE;
    const T length = is_second ? v.s->omega : v.s->alpha;
    global const T *along = VECTOR(method == CG ? P : Z), *image = VECTOR(is_second ? SECOND_Q : Q);
    EACH_ELEMENT {
      const T rest = r[k] - times(length, image[k]), moved = d[k] + times(length, along[k]);
      const T eased = WEIGHTED(rest, k), other = is_second ? VECTOR(SHADOW)[k] : eased;
      r[k] = rest, d[k] = moved, z[k] = eased;
      first += inner(rest, rest), second += inner(other, rest);
    }
  }
  fold(shared, first, second, third, false);
  DELIVER_SUMS(shared);
}
