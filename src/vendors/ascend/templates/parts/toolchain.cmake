# The AI CPU is an Arm core, so its operators are cross-compiled.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(compiler "$ENV{TOOLCHAIN_DIR}/bin/aarch64-target-linux-gnu-")
if(NOT EXISTS "${compiler}g++")
  message(FATAL_ERROR "There is no ${compiler}g++. Install the CANN toolkit, and set TOOLCHAIN_DIR to its toolkit/toolchain/hcc.")
endif()
set(CMAKE_C_COMPILER "${compiler}gcc")
set(CMAKE_CXX_COMPILER "${compiler}g++")
