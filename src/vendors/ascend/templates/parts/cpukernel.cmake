# The AI CPU operators. They are built apart from the rest, with toolchain.cmake.
cmake_minimum_required(VERSION 3.14)
project(cpukernel C CXX)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/config.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/util/opwright.cmake")
unset(ASCEND_INC)

set(inside built-in/op_impl/aicpu/aicpu_kernel)
set(headers "$ENV{ASCEND_OPP_PATH}/${inside}/inc")
if(NOT EXISTS "${headers}/cpu_kernel.h")
  message(FATAL_ERROR "There is no ${headers}/cpu_kernel.h. Install CANN, and set ASCEND_OPP_PATH to its opp folder.")
endif()
set(libraries "$ENV{ASCEND_AICPU_PATH}/opp/${inside}/lib")
set(soc "$ENV{AICPU_SOC_VERSION}")
if(NOT soc)
  set(soc Ascend)
endif()
if(NOT EXISTS "${libraries}/${soc}/libcpu_kernels_context.a")
  message(FATAL_ERROR "There is no ${libraries}/${soc}/libcpu_kernels_context.a. Set ASCEND_AICPU_PATH to the folder "
                      "above CANN's opp, and AICPU_SOC_VERSION to Ascend310, Ascend310P, Ascend310RC or Ascend910. "
                      "For a chip that has no folder of its own there, set it to Ascend.")
endif()

opwright_library(cust_aicpu_kernels "${AICPU_OP_IMPL_OUT_DIR}" "${CMAKE_CURRENT_LIST_DIR}/impl")
target_include_directories(cust_aicpu_kernels SYSTEM PRIVATE "${headers}")
target_compile_options(cust_aicpu_kernels PRIVATE -U_GLIBCXX_USE_CXX11_ABI -D_GLIBCXX_USE_CXX11_ABI=1)
# Nothing here calls RunCpuKernel, which the first of these exports.
target_link_libraries(cust_aicpu_kernels PRIVATE -Wl,--whole-archive "${libraries}/${soc}/libcpu_kernels_context.a"
                      "${libraries}/${soc}/libascend_protobuf.a" -Wl,--no-whole-archive)

file(GLOB files "${CMAKE_CURRENT_LIST_DIR}/op_info_cfg/aicpu_kernel/*.ini")
opwright_json("${AICPU_OP_INFO_CFG_OUT_DIR}/cust_aicpu_kernel.json" user_defined ${files})
