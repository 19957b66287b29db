cmake_minimum_required(VERSION 3.22)
project(opwright VERSION 0.1.0 LANGUAGES C)

option(OPW_DEVELOP "Make warnings errors, and build the C tests" OFF)
set(OPW_SANITIZE "" CACHE STRING "Sanitizers for the command and the tests, as in address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_definitions(_GNU_SOURCE OPW_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers -fopenmp-simd -funwind-tables
                    $<$<BOOL:${OPW_DEVELOP}>:-Werror>)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
include_directories(include src)
include(cmake/Embed.cmake)

# Static, so that the installed command needs no package but libc.
find_library(YAML libyaml.a)
find_library(JANSSON libjansson.a)
if(NOT YAML OR NOT JANSSON)
  message(FATAL_ERROR "Building opwright needs libyaml-dev and libjansson-dev.")
endif()

file(GLOB core CONFIGURE_DEPENDS src/base/*.c src/schema/*.c src/runtime/*.c)
file(GLOB hosts CONFIGURE_DEPENDS src/hosts/*/*.c)
file(GLOB tools CONFIGURE_DEPENDS src/formats/*.c src/targets/*.c src/targets/*/*.c)
file(GLOB cli CONFIGURE_DEPENDS src/cli/*.c)

# What `opwright build` links into each library. It is never sanitized: it runs in other programs.
add_library(runtime STATIC ${core} ${hosts})

set(embedded sdk/runtime.a "${PROJECT_BINARY_DIR}/libruntime.a"
             sdk/exports.map "${PROJECT_SOURCE_DIR}/src/targets/native/exports.map")
macro(embed_folder prefix folder)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/${folder}" "${folder}/*")
  foreach(name IN LISTS names)
    list(APPEND embedded "${prefix}/${name}" "${PROJECT_SOURCE_DIR}/${folder}/${name}")
  endforeach()
endmacro()
embed_folder(sdk/opwright include/opwright)
embed_folder(native src/targets/native/templates)
embed_folder(starter src/cli/starter)
foreach(header runtime/module.h schema/definition.h base/scope.h base/arena.h base/error.h)
  list(APPEND embedded sdk/${header} "${PROJECT_SOURCE_DIR}/src/${header}")
endforeach()
opw_embed("${PROJECT_BINARY_DIR}/embedded_files.c" ${embedded})

add_library(tools STATIC ${core} ${tools} "${PROJECT_BINARY_DIR}/embedded_files.c")
add_dependencies(tools runtime)
target_link_libraries(tools PUBLIC ${YAML} ${JANSSON} m)
if(OPW_SANITIZE)
  target_compile_options(tools PUBLIC -g -fsanitize=${OPW_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(tools PUBLIC -fsanitize=${OPW_SANITIZE})
endif()

add_executable(opwright ${cli})
target_link_libraries(opwright PRIVATE tools)

if(SKBUILD)
  install(TARGETS opwright DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  install(TARGETS opwright)
endif()

if(OPW_DEVELOP)
  enable_testing()
  add_subdirectory(tests/c)
endif()
