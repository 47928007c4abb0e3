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
  include(${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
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
