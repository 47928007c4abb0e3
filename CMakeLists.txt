cmake_minimum_required(VERSION 3.22)
project(umiak VERSION 0.1.0 LANGUAGES CXX)

option(UMIAK_PYTHON "Build the Python extension" ON)
option(UMIAK_CUDA "Build the CUDA backend if nvcc is found" ON)
option(UMIAK_TESTS "Build the C++ tests" OFF)
option(UMIAK_SANITIZE "Build with clang's sanitizers, and build the fuzzers" OFF)
option(UMIAK_BUNDLE "Build the extension for a manylinux wheel" OFF)
option(UMIAK_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With a base folder, a second checkout reuses what the first one compiled. The rest is what
  # ccache needs for precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

include(cmake/Dependencies.cmake)
if(UMIAK_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

add_library(umiak_flags INTERFACE)
target_compile_options(umiak_flags INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                             $<$<BOOL:${UMIAK_WERROR}>:-Werror>)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/umiak/kernels/cpu/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/umiak/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/umiak/kernels/(cpu|cuda)/")
add_library(umiak STATIC ${sources} ${kernel_sources})
target_include_directories(umiak PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                        $<INSTALL_INTERFACE:include>)
target_compile_features(umiak INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
target_link_libraries(umiak PRIVATE $<BUILD_INTERFACE:umiak_flags> umiak_dependencies)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# Without contraction, a loop's vector body and its scalar tail round alike, so results do not depend
# on where threads divide the work. The other flags let loops with sqrt and selects vectorise, and
# let kernels that only move data treat every dtype of one size as one type.
set_source_files_properties(
  ${kernel_sources}
  PROPERTIES COMPILE_OPTIONS
             "-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing"
             SKIP_PRECOMPILE_HEADERS ON)
cmake_path(GET POCKETFFT_HEADER PARENT_PATH pocketfft_folder)
cmake_path(GET POCKETFFT_HEADER FILENAME pocketfft_name)
set_property(SOURCE src/umiak/kernels/cpu/linalg/fft.cpp APPEND PROPERTY COMPILE_OPTIONS
             -isystem${pocketfft_folder} "-DUMIAK_POCKETFFT=<${pocketfft_name}>")

# Most files are short, and reading their headers would take a third of the build.
function(umiak_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <map> <mutex> <numeric>
                              <ranges> <set> <unordered_map> <umiak/dispatch/call.h> ${ARGN})
    target_compile_options(${target} PRIVATE -fpch-preprocess)
  endif()
endfunction()
umiak_precompile(umiak)

include(cmake/Package.cmake)

include(cmake/FusedHeaders.cmake)
include(cmake/Nvcc.cmake)
if(UMIAK_HAS_NVCC)
  # Machine code for Ampere and Hopper, and PTX for later cards. CUDAARCHS chooses others.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "")
  endif()
  enable_language(CUDA)
  add_subdirectory(src/umiak/kernels/cuda)
endif()
if(UMIAK_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(UMIAK_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/gpu)
endif()
