# Gives a target "fused_headers.inc": the headers that NVRTC reads, as one string. Each comes after
# those that it includes.
function(umiak_embed_fused_headers target)
  set(text "")
  foreach(name kernels/cuda/fused/standard core/portable core/half core/dtype core/element
               kernels/element_ops kernels/special_functions kernels/element_functions kernels/curve
               kernels/cuda/threads kernels/cuda/team kernels/cuda/divisor kernels/cuda/tracer
               kernels/cuda/fused/terms)
    set(header ${PROJECT_SOURCE_DIR}/src/umiak/${name}.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} contents)
    string(REGEX REPLACE "#(include|pragma once)[^\n]*\n" "" contents "${contents}")
    string(APPEND text "${contents}")
  endforeach()
  file(CONFIGURE OUTPUT fused_headers.inc CONTENT "R\"umiak(@text@)umiak\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
