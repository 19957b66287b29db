find_library(CMOCKA cmocka REQUIRED)

# The frozen library is x86-64, so for another machine its project is built again.
set(library "${PROJECT_SOURCE_DIR}/tests/fixtures/format1/libfrozen.so")
if(CMAKE_CROSSCOMPILING)
  set(library "${CMAKE_CURRENT_BINARY_DIR}/format1/build/libfrozen.so")
  file(COPY ../fixtures/format1 DESTINATION .)
  add_custom_target(frozen ALL "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}"
                    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:command> build format1 DEPENDS command)
endif()
add_compile_definitions(TESTS="${PROJECT_SOURCE_DIR}/tests" FROZEN_LIBRARY="${library}")

function(opw_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tools ${CMOCKA})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  opw_test(${name} ${source})
endforeach()

# The kernel headers again, as each level compiles them. A level that this machine lacks is
# stood in for by its width alone.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(READ /proc/cpuinfo cpu)
  set(flags_v3 -DOPW_VECTOR_BYTES=32 -Wno-psabi)
  set(flags_v4 -DOPW_VECTOR_BYTES=64 -Wno-psabi)
  if(cpu MATCHES avx2)
    set(flags_v3 -march=x86-64-v3)
  endif()
  if(cpu MATCHES avx512vl)
    set(flags_v4 -march=x86-64-v4)
  endif()
  foreach(level v3 v4)
    foreach(name test_element test_float8 test_lanes test_vector test_vector_math)
      opw_test(${name}_${level} ${name}.c)
      target_compile_options(${name}_${level} PRIVATE ${flags_${level}} -O3 -ffp-contract=fast)
    endforeach()
  endforeach()
endif()

target_link_options(test_no_memory PRIVATE -Wl,--wrap=posix_memalign)

# ThreadSanitizer cannot share a program with the others. gcc's also needs addresses that are not random.
if(OPW_SANITIZE)
  add_executable(test_threads_tsan test_threads.c ${core})
  target_compile_options(test_threads_tsan PRIVATE -O1 -fsanitize=thread)
  target_link_options(test_threads_tsan PRIVATE -fsanitize=thread)
  target_link_libraries(test_threads_tsan PRIVATE ${CMOCKA} m)
  add_test(NAME test_threads_tsan COMMAND setarch --addr-no-randomize $<TARGET_FILE:test_threads_tsan>)
endif()

# For tests/python/compiler.
add_executable(compile_plain compile_plain.c)
target_link_libraries(compile_plain PRIVATE tools)

# The examples and benchmarks that are C programs, so that warnings and clang-tidy reach them.
add_library(programs OBJECT ../../examples/embed/topk.c ../../bench/engine.c)
