# The kernels, and one JSON file of operator information for each core and SOC.
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/util/opwright.cmake")
if(NOT vendor_name)
  set(vendor_name customize)
endif()

function(stage_core prefix config_folder spelling other_spelling)
  set(cores "${CMAKE_CURRENT_LIST_DIR}/op_info_cfg")
  file(GLOB folders "${cores}/${spelling}/*" "${cores}/${other_spelling}/*")
  foreach(folder IN LISTS folders)
    get_filename_component(soc "${folder}" NAME)
    file(GLOB files "${cores}/${spelling}/${soc}/*.ini" "${cores}/${other_spelling}/${soc}/*.ini")
    opwright_json("${config_folder}/${soc}/${prefix}-${soc}-ops-info.json" plain ${files})
  endforeach()
  file(COPY "${CMAKE_CURRENT_LIST_DIR}/impl/" DESTINATION "${config_folder}/../${vendor_name}_impl"
       PATTERN __pycache__ EXCLUDE)
endfunction()

file(MAKE_DIRECTORY "${AIC_OP_INFO_CFG_OUT_DIR}" "${AIV_OP_INFO_CFG_OUT_DIR}")
stage_core(aic "${AIC_OP_INFO_CFG_OUT_DIR}" ai_core aicore)
stage_core(aiv "${AIV_OP_INFO_CFG_OUT_DIR}" vector_core vectorcore)
