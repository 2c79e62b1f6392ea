function(add_entry isa has_byte_extensions)
  list(JOIN ARGN ", " pointers)
  set(entries "${entries}{\"${isa}\", ${has_byte_extensions}, (const pc_kernel *const[]){${pointers}, NULL}},\n"
      PARENT_SCOPE)
endfunction()

# A kernel file states what it needs in a line such as `// Build: 32-byte vectors, no scheduling`.
#
#   32-byte vectors  Under AVX-512 it keeps AVX2's vectors, and gains only the registers and the
#                    instructions. That suits loops that only stream, and short rows, which would
#                    leave lanes empty. Files that share a driver must agree.
#   VBMI and VNNI    Its AVX-512 build may use them. A CPU that lacks either runs its AVX2 build, so
#                    only files that say the same may call it.
#   no scheduling    Its loops need every register, so scheduling instructions would spill some.
#
# Sets the file's flags, and `uses_byte_extensions`.
function(apply_build_line source)
  file(STRINGS ${source} line REGEX "^// *[Bb]uild:")
  string(REGEX REPLACE "^// *[Bb]uild: *" "" line "${line}")
  string(REGEX REPLACE ", *" ";" needs "${line}")
  set(in_avx512 $<STREQUAL:$<TARGET_PROPERTY:ISA>,avx512>)
  set(uses_byte_extensions OFF PARENT_SCOPE)
  foreach(need IN LISTS needs)
    if(need STREQUAL "32-byte vectors")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS $<${in_avx512}:PC_AVX2>)
    elseif(need STREQUAL "VBMI and VNNI")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS "$<${in_avx512}:${byte_extensions}>")
      set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON) # which lack them
      set(uses_byte_extensions ON PARENT_SCOPE)
    elseif(need STREQUAL "no scheduling")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS ${no_scheduling})
    else()
      message(FATAL_ERROR "${source} needs \"${need}\", which cmake/kernels.cmake does not know")
    endif()
  endforeach()
endfunction()

# Compiles each C file outside the runtime once for each ISA, and twice if it includes simd/real.h.
# Writes the table in which the runtime finds their kernels.
function(add_kernels module)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/csrc csrc/*.c)
  list(FILTER paths EXCLUDE REGEX "^(runtime|platform)/")
  foreach(path IN LISTS paths)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/csrc/${path})
    string(REGEX REPLACE "\\.c$" "" file ${path})
    string(MAKE_C_IDENTIFIER ${file} file)
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS PC_FILE=${file})
    apply_build_line(${source})
    file(STRINGS ${source} is_real REGEX "^#include \"simd/real.h\"")
    file(STRINGS ${source} has_kernels REGEX "^PC_KERNELS")
    set(types _any)
    if(is_real)
      set(types _f32 _f64)
    endif()
    foreach(type IN LISTS types)
      list(APPEND sources${type} ${source})
      if(has_kernels)
        string(REPLACE _any "" suffix ${type})
        list(APPEND lists ${file}${suffix})
        if(uses_byte_extensions)
          list(APPEND lists_without_byte_extensions ${file}${suffix}_avx2)
        else()
          list(APPEND lists_without_byte_extensions ${file}${suffix}_avx512)
        endif()
      endif()
    endforeach()
  endforeach()

  set(definitions_any PC_TYPE=)
  set(definitions_f32 PC_TYPE=_f32)
  set(definitions_f64 PC_TYPE=_f64 PC_FLOAT64)
  foreach(isa IN LISTS isas)
    string(TOUPPER ${isa} macro)
    foreach(type _any _f32 _f64)
      if(sources${type})
        add_library(${isa}${type} OBJECT ${sources${type}})
        set_target_properties(${isa}${type} PROPERTIES ISA ${isa})
        target_compile_definitions(${isa}${type} PRIVATE PC_${macro} PC_ISA=_${isa} ${definitions${type}})
        target_compile_options(${isa}${type} PRIVATE ${STRICT_WARNINGS} ${${isa}_flags})
        target_link_libraries(${module} PRIVATE ${isa}${type})
        if(${isa}_header AND NOT CMAKE_C_COMPILER_LAUNCHER) # or ccache would keep nothing
          target_precompile_headers(${isa}${type} PRIVATE ${${isa}_header})
        endif()
      endif()
    endforeach()
    list(TRANSFORM lists APPEND _${isa} OUTPUT_VARIABLE names)
    list(JOIN names "[], " arrays)
    string(APPEND declarations "extern const pc_kernel ${arrays}[];\n")
    if(isa STREQUAL avx512 AND avx2 IN_LIST isas)
      add_entry(avx512 false ${lists_without_byte_extensions})
    endif()
    if(isa STREQUAL avx512)
      add_entry(avx512 true ${names})
    else()
      add_entry(${isa} false ${names})
    endif()
  endforeach()

  file(CONFIGURE OUTPUT registry.c CONTENT
       "#include \"runtime/cpu.h\"\n${declarations}const pc_isa pc_isas[] = {\n${entries}{0}};\n")
  target_sources(${module} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/registry.c)
endfunction()
