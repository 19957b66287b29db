# What the parts' CMakeLists.txt share. Written by `opwright gen`.
include_guard(GLOBAL)
set(OPWRIGHT_UTIL "${CMAKE_CURRENT_LIST_DIR}" CACHE INTERNAL "")

# A library of the sources in this folder, if there are any.
function(opwright_library target folder sources_folder)
  file(GLOB sources "${sources_folder}/*.c" "${sources_folder}/*.cc" "${sources_folder}/*.cpp")
  if(NOT sources)
    add_custom_target(${target})
    return()
  endif()
  add_library(${target} SHARED ${sources})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  target_compile_definitions(${target} PRIVATE google=ascend_private)
  # The C is users' kernels and callbacks, with the flags of their own projects.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-std=gnu11 -fopenmp-simd -fno-math-errno
                         -Werror=implicit-function-declaration -Werror=incompatible-pointer-types -Werror=return-type>)
  target_link_libraries(${target} PRIVATE m -Wl,-Bsymbolic)
  file(GLOB c_sources "${sources_folder}/*.c")
  file(GLOB settings "${OPWRIGHT_UTIL}/../../opwright/libraries/*/flags.cmake")
  foreach(file IN LISTS settings)
    include("${file}")
  endforeach()
  if(ASCEND_INC AND EXISTS "${ASCEND_INC}/../lib64/libgraph.so")
    target_link_libraries(${target} PRIVATE "${ASCEND_INC}/../lib64/libgraph.so")
  endif()
endfunction()

# opwright_json(<output> <awk variable> <.ini files>...)
function(opwright_json output variable)
  get_filename_component(folder "${output}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND awk -v "output=${output}" -v ${variable}=1 -f "${OPWRIGHT_UTIL}/ini_to_json.awk" ${ARGN} /dev/null
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Cannot make ${output}")
  endif()
endfunction()
