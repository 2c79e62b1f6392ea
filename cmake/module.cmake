# The Python module: the Cython core with the runtime.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Threads REQUIRED)

# Its C file takes longest to compile, so it must not wait for the kernels.
set(CMAKE_ADD_CUSTOM_COMMAND_DEPENDS_EXPLICIT_ONLY ON)
file(GLOB_RECURSE cython_sources CONFIGURE_DEPENDS pycompute/_native/*.pyx pycompute/_native/*.pxd)
add_custom_command(
  OUTPUT _pycompute.c
  COMMAND Python::Interpreter -m cython --warning-errors --module-name pycompute._pycompute
          -I ${CMAKE_CURRENT_SOURCE_DIR}/pycompute/_native
          ${CMAKE_CURRENT_SOURCE_DIR}/pycompute/_native/_pycompute.pyx -o _pycompute.c
  DEPENDS ${cython_sources}
  VERBATIM)

if(SKBUILD_SABI_COMPONENT) # free-threaded Python has no stable ABI
  set(stable_abi USE_SABI 3.11)
endif()
python_add_library(_pycompute MODULE WITH_SOABI ${stable_abi} _pycompute.c ${runtime_sources})
target_link_libraries(_pycompute PRIVATE Threads::Threads m)

install(TARGETS _pycompute DESTINATION pycompute)
