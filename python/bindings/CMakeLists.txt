find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "umiak needs Python 3.10 or later with its headers. On Debian or Ubuntu:\n"
                      "  sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP NB_DOMAIN umiak ${binding_sources})
target_include_directories(_core PRIVATE ..)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(_core PRIVATE umiak umiak_flags)
umiak_precompile(_core <bindings/machinery/api.h>)
install(TARGETS _core LIBRARY DESTINATION umiak)

if(UMIAK_BUNDLE)
  # It is opened by name on first use, which auditwheel cannot see.
  file(REAL_PATH ${OPENBLAS_LIBRARY} openblas)
  install(FILES ${openblas} DESTINATION umiak/lib RENAME libopenblas.so.0)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)

  # The licences of what the wheel holds, as Debian states them. libgomp1's covers all of GCC.
  set(licenses ${SKBUILD_METADATA_DIR}/licenses)
  foreach(package libdnnl-dev libgomp1 libhwy-dev libopenblas-dev libprotozero-dev
                  libeigen3-dev libxxhash-dev nlohmann-json3-dev ocl-icd-libopencl1)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${licenses}/${package})
  endforeach()
  # pocketfft's is the comment that opens its header.
  install(FILES ${POCKETFFT_HEADER} DESTINATION ${licenses}/pocketfft)
  file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${nanobind_license} DESTINATION ${licenses}/nanobind)
  install(FILES /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-2.1
                /usr/share/common-licenses/MPL-2.0
          DESTINATION ${licenses})
endif()

if(NOT UMIAK_SANITIZE)
  set(long_tail ${PROJECT_SOURCE_DIR}/python/umiak/_paths/long_tail.py)
  set_property(TARGET _core APPEND PROPERTY LINK_DEPENDS ${long_tail})
  add_custom_command(
    TARGET _core POST_BUILD
    COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py $<TARGET_FILE:_core>
            ${long_tail} stubs)
endif()
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stubs/ DESTINATION umiak/_core)
