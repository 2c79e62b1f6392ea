// What GCC and Clang spell differently.
#pragma once

// Lane i of the result is lane `order[i]` of `a` and `b`, counted through both. Clang has no such
// function, but finds the instruction once it knows the order.
#if defined(__clang__)
#define PC_SHUFFLE(a, b, order)                                                                    \
  ({                                                                                               \
    const __auto_type a_ = (a);                                                                    \
    const __auto_type b_ = (b);                                                                    \
    const __auto_type order_ = (order);                                                            \
    const int lanes_ = sizeof a_ / sizeof a_[0];                                                   \
    __auto_type result_ = a_;                                                                      \
    _Pragma("unroll") for (int i_ = 0; i_ < lanes_; i_++) {                                        \
      const int lane_ = order_[i_] & (lanes_ - 1);                                                 \
      result_[i_] = order_[i_] & lanes_ ? b_[lane_] : a_[lane_];                                   \
    }                                                                                              \
    result_;                                                                                       \
  })
#else
#define PC_SHUFFLE __builtin_shuffle
#endif

// Has a vector made before any later load starts. Clang otherwise moves the loads of an unrolled
// loop so far ahead that it runs out of x86's registers.
#if defined(__clang__)
#define PC_FINISH_FIRST(vector) __asm__ volatile("" : "+v"(vector))
#else
#define PC_FINISH_FIRST(vector) (void)(vector)
#endif

// C11's CMPLX, which glibc defines only for GCC.
#define PC_COMPLEX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
