#!/bin/bash
# Builds build_out/custom_opp_<os>_<arch>.run. `build.sh clean` removes build_out.
# CMakePresets.json has the SOCs and the vendor's name. SYSTEM_INFO stands for <os>_<arch>.
set -euo pipefail
include=${ASCEND_TENSOR_COMPILER_INCLUDE:-${ASCEND_TENSOR_COMPLIER_INCLUDE:-}}
cann=${ASCEND_HOME_PATH:-${include:+$include/..}}
[ -z "$cann" ] || cann=$(realpath -m -- "$cann")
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

cann=${cann:-$(sed -n '/"ASCEND_CANN_PACKAGE_PATH"/,/}/s/.*"value": *"\([^"]*\)".*/\1/p' CMakePresets.json | head -1)}
[ -f "$cann/include/register/op_def_registry.h" ] ||
  fail "CANN was not found in $cann. Install the CANN toolkit and source its set_env.sh, or set ASCEND_HOME_PATH to its folder."
command -v cmake > /dev/null || fail "install cmake, 3.21 or later"
package=$(find -L "$cann" -maxdepth 5 \( -name ASCConfig.cmake -o -name asc-config.cmake \) -printf %h -quit 2> /dev/null || true)

# Nothing of an operator that has been removed may stay in the package.
rm -rf build_out/packages build_out/*.run
export ASCEND_HOME_PATH=$cann
cmake --preset default -DASCEND_CANN_PACKAGE_PATH="$cann" ${package:+"-DASC_DIR=$package"}
cmake --build build_out --target binary --parallel "$(nproc)"
cmake --build build_out --target install --parallel "$(nproc)"
bash cmake/util/pack.sh build_out build_out ascendc
