// The number that an element of the type T stands for. Under TRUTH, T holds bools.

#if T_FLOAT && T_SIZE == 2
INLINE float value_of(T bits) { return vload_half(0, (const half *)&bits); }
#elif TRUTH
INLINE T value_of(T element) { return element != 0; }
#else
INLINE T value_of(T element) { return element; }
#endif
