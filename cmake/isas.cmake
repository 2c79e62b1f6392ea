# Sets `isas`, slowest first, and each one's compiler flags.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(possible_isas scalar sse4 avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(possible_isas scalar neon)
else()
  set(possible_isas scalar)
endif()

set(PYCOMPUTE_ISAS all CACHE STRING
    "Instruction sets to build: a list such as scalar,avx2, all, or this CPU's runnable or best ones")
string(REPLACE "," ";" chosen_isas "${PYCOMPUTE_ISAS}")
if(chosen_isas STREQUAL all)
  set(chosen_isas ${possible_isas})
elseif(chosen_isas STREQUAL runnable)
  include(cmake/this_cpu.cmake)
  set(chosen_isas ${runnable_isas})
elseif(chosen_isas STREQUAL best)
  include(cmake/this_cpu.cmake)
  set(chosen_isas ${best_isa})
endif()
foreach(isa IN LISTS chosen_isas)
  if(NOT isa IN_LIST possible_isas)
    message(FATAL_ERROR "PYCOMPUTE_ISAS names ${isa}, but this target has: ${possible_isas}")
  endif()
endforeach()

set(isas "")
foreach(isa IN LISTS possible_isas)
  if(NOT chosen_isas OR isa IN_LIST chosen_isas)
    list(APPEND isas ${isa})
  endif()
endforeach()

# Short loops over arrays of vectors must be unrolled for the vectors to stay in registers, and
# not turned into memcpy.
# The compilers' own vectorisers only move pointers and counters into vector registers, which costs time.
# Scheduling interleaves independent chains of arithmetic.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(tuning -fpeel-loops -fno-tree-vectorize -fno-tree-loop-distribute-patterns
             -fschedule-insns -fsched-pressure)
  set(no_scheduling -fno-schedule-insns)
  set(whole_unaligned_moves -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store)
  # Without inlining, GCC cannot see that loops fill the arrays that they read.
  set(not_inlined -Wno-maybe-uninitialized)
  if(CMAKE_C_FLAGS MATCHES -fsanitize) # see PC_INLINE
    list(APPEND tuning ${not_inlined})
  endif()
else()
  # Without a frame pointer, Clang spills vectors to unaligned places. Some filters then take twice
  # as long in every other process, as the stack happens to lie.
  set(tuning -fno-omit-frame-pointer -fno-vectorize -fno-slp-vectorize
             "SHELL:-mllvm -disable-loop-idiom-all" "SHELL:-mllvm -unroll-threshold=2000"
             "SHELL:-mllvm -unroll-runtime=false")
  set(no_scheduling -mllvm -enable-misched=false)
  set(neon_header <arm_neon.h>)
endif()
# Parsing these takes longer than compiling a small kernel, so they are precompiled.
set(avx2_header <immintrin.h>)
set(avx512_header <immintrin.h>)
# Inlining the emulated vectors takes longer than compiling all the rest.
set(scalar_flags $<$<CONFIG:Release>:-Os> ${not_inlined})
set(sse4_flags ${tuning} -msse4.1)
set(avx2_flags ${tuning} -mavx2 -mfma ${whole_unaligned_moves})
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
set(neon_flags ${tuning})
set(byte_extensions -mavx512vbmi -mavx512vnni)
