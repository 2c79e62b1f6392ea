# Sets `runnable_isas` to those of `possible_isas` that this machine runs, slowest first. It has
# scalar only if there is no other. Sets `best_isa` to the fastest that needs no other beside it.
include(CheckCSourceRuns)

function(check_cpu_has result)
  list(TRANSFORM ARGN REPLACE ".+" "__builtin_cpu_supports(\"\\0\")" OUTPUT_VARIABLE questions)
  list(JOIN questions " && " question)
  check_c_source_runs("int main(void) { return !(${question}); }" ${result})
endfunction()

if(sse4 IN_LIST possible_isas)
  check_cpu_has(runs_sse4 sse4.1)
  check_cpu_has(runs_avx2 avx2 fma)
  check_cpu_has(runs_avx512 avx512f avx512bw avx512dq avx512vl)
  check_cpu_has(runs_byte_extensions avx512vbmi avx512vnni)
endif()
set(runs_neon ON)

set(runnable_isas "")
foreach(isa IN LISTS possible_isas)
  if(runs_${isa})
    list(APPEND runnable_isas ${isa})
  endif()
endforeach()
if(NOT runnable_isas)
  set(runnable_isas scalar)
endif()

list(GET runnable_isas -1 best_isa)
if(best_isa STREQUAL avx512 AND NOT runs_byte_extensions)
  set(best_isa avx2)
endif()
