# Source this, once it is installed, to let CANN find these operators.
opp_vendor_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ASCEND_CUSTOM_OPP_PATH=$opp_vendor_folder${ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}
if [ -d "$opp_vendor_folder/op_api/lib" ]; then
  export LD_LIBRARY_PATH=$opp_vendor_folder/op_api/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
unset opp_vendor_folder
