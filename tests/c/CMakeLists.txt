find_library(CMOCKA cmocka REQUIRED)

function(opw_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tools ${CMOCKA})
  target_compile_definitions(${name} PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests")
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
    foreach(name test_element test_vector)
      opw_test(${name}_${level} ${name}.c)
      target_compile_options(${name}_${level} PRIVATE ${flags_${level}} -O3 -ffp-contract=fast)
    endforeach()
  endforeach()
endif()

target_link_options(test_no_memory PRIVATE -Wl,--wrap=posix_memalign)

# ThreadSanitizer cannot share a program with the others. gcc's also needs addresses that are not random.
add_executable(test_threads_tsan test_threads.c ${core})
target_compile_definitions(test_threads_tsan PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(test_threads_tsan PRIVATE -O1 -fsanitize=thread)
target_link_options(test_threads_tsan PRIVATE -fsanitize=thread)
target_link_libraries(test_threads_tsan PRIVATE ${CMOCKA} m)
add_test(NAME test_threads_tsan COMMAND setarch --addr-no-randomize $<TARGET_FILE:test_threads_tsan>)

# The examples and benchmarks that are C programs, so that warnings and clang-tidy reach them.
add_library(programs OBJECT ../../examples/embed/topk.c ../../bench/engine.c)
