add_compile_definitions(TESTS="${PROJECT_SOURCE_DIR}/tests")
add_library(fuzz_targets OBJECT binaries.c calls.c definitions.c fuzz.c kernel.c models.c plain.c)
target_link_libraries(fuzz_targets PUBLIC tools)

add_executable(test_fuzz_cases replay.c)
target_link_libraries(test_fuzz_cases PRIVATE fuzz_targets ${CMOCKA})
target_compile_definitions(test_fuzz_cases PRIVATE SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME test_fuzz_cases COMMAND test_fuzz_cases)

# Compiled in every build, so that warnings and clang-tidy reach it.
add_library(fuzz_entry OBJECT libfuzzer.c)
if(OPW_SANITIZE MATCHES fuzzer)
  # Version 14 reports NULL + 0. gcc's check, which the replay has, lets that be.
  target_compile_options(tools PUBLIC -fno-sanitize=pointer-overflow)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz_entry>)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
