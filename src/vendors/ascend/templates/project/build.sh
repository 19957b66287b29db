#!/bin/bash
# Builds build_out/custom_opp_<os>_<arch>.run. `build.sh clean` removes build_out.
#
#   ASCEND_TENSOR_COMPILER_INCLUDE  CANN's headers; older manuals spell it COMPLIER
#   SYSTEM_INFO                     stands for <os>_<arch>
#   VENDOR_NAME                     the default is customize
# For AI CPU operators, also TOOLCHAIN_DIR, ASCEND_OPP_PATH, ASCEND_AICPU_PATH and AICPU_SOC_VERSION.
set -euo pipefail
include=${ASCEND_TENSOR_COMPILER_INCLUDE:-${ASCEND_TENSOR_COMPLIER_INCLUDE:-}}
[ -z "$include" ] || include=$(realpath -m -- "$include")
cd "$(dirname "$0")"

fail() {
  echo "build.sh: $1" >&2
  exit "${2:-1}"
}

case ${1:-} in
  clean) rm -rf build_out && exit ;;
  "") ;;
  *) fail "unknown argument '$1'; there is only 'clean'" 2 ;;
esac
# CMake and make read these as patterns or separators, and may then silently find no sources.
case $PWD in
  *[][*?:\;\\]*) fail "CMake cannot build in $PWD; move the project to a path without [ ] * ? : ; or \\" ;;
esac

for usual in "${ASCEND_HOME_PATH:-/usr/local/Ascend/ascend-toolkit/latest}"/{,compiler/}include /usr/local/Ascend/atc/include; do
  [ -n "$include" ] || [ ! -d "$usual" ] || include=$usual
done
[ -f "$include/graph/operator_reg.h" ] ||
  fail "CANN's headers were not found${include:+ in $include}. Install the CANN toolkit and source its set_env.sh, or set ASCEND_TENSOR_COMPILER_INCLUDE to the folder that has graph/operator_reg.h."
command -v cmake > /dev/null || fail "install cmake"

# Nothing of an operator that has been removed may stay in the package.
rm -rf build_out/makepkg build_out/*.run
if [ -d tbe ] || [ -d framework/mindspore ]; then
  command -v python3 > /dev/null || fail "install python3, which checks the kernels"
  python3 cmake/util/check_python.py || fail "nothing was packed"
fi
cmake -S . -B build_out -DASCEND_INC="$include"
if [ -f cpukernel/CMakeLists.txt ]; then
  cmake -S cpukernel -B build_out/cpukernel -DCMAKE_TOOLCHAIN_FILE="$PWD/cpukernel/toolchain.cmake" -DOUT_DIR="$PWD/build_out/makepkg"
  cmake --build build_out/cpukernel --parallel "$(nproc)"
fi
cmake --build build_out --parallel "$(nproc)"
bash cmake/util/pack.sh build_out/makepkg build_out tbe
