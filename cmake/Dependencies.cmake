# Finds the system libraries, and names all the missing packages in one message.

find_package(OpenMP QUIET COMPONENTS CXX)
find_path(HWY_INCLUDE hwy/highway.h)
find_library(HWY_LIBRARY hwy)
find_path(DNNL_INCLUDE oneapi/dnnl/dnnl.h)
find_library(DNNL_LIBRARY dnnl)
# Debian 12 has no package of pocketfft's own, but Pythran's holds the whole header.
find_file(POCKETFFT_HEADER NAMES pocketfft_hdronly.h pocketfft.hpp
          PATHS /usr/lib/python3/dist-packages PATH_SUFFIXES pythran/pythonic/numpy/fft)
find_path(EIGEN_INCLUDE eigen3/unsupported/Eigen/SpecialFunctions)
find_path(PROTOZERO_INCLUDE protozero/pbf_reader.hpp)
find_path(JSON_INCLUDE nlohmann/json.hpp)
find_path(XXHASH_INCLUDE xxhash.h)
find_library(OPENBLAS_LIBRARY NAMES openblas libopenblas.so.0)

set(missing)
if(NOT OpenMP_CXX_FOUND)
  list(APPEND missing g++)
endif()
if(NOT HWY_INCLUDE OR NOT HWY_LIBRARY)
  list(APPEND missing libhwy-dev)
endif()
if(NOT DNNL_INCLUDE OR NOT DNNL_LIBRARY)
  list(APPEND missing libdnnl-dev)
endif()
if(NOT POCKETFFT_HEADER)
  list(APPEND missing python3-pythran)
endif()
if(NOT OPENBLAS_LIBRARY)
  list(APPEND missing libopenblas-dev)
endif()
if(NOT EIGEN_INCLUDE)
  list(APPEND missing libeigen3-dev)
endif()
if(NOT PROTOZERO_INCLUDE)
  list(APPEND missing libprotozero-dev)
endif()
if(NOT JSON_INCLUDE)
  list(APPEND missing nlohmann-json3-dev)
endif()
if(NOT XXHASH_INCLUDE)
  list(APPEND missing libxxhash-dev)
endif()
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "umiak needs system packages that are not installed. On Debian or Ubuntu:\n"
                      "  sudo apt-get install ${missing}\n"
                      "Elsewhere, or without root, scripts/setup builds with conda-forge's.")
endif()

# OpenBLAS is not linked: it starts threads when loaded, so it is opened on first use.
add_library(umiak_dependencies INTERFACE)
set(includes ${HWY_INCLUDE} ${DNNL_INCLUDE} ${PROTOZERO_INCLUDE} ${JSON_INCLUDE} ${EIGEN_INCLUDE}
             ${XXHASH_INCLUDE})
target_include_directories(umiak_dependencies SYSTEM INTERFACE "$<BUILD_INTERFACE:${includes}>")
target_link_libraries(umiak_dependencies INTERFACE OpenMP::OpenMP_CXX ${HWY_LIBRARY}
                                                   ${DNNL_LIBRARY} ${CMAKE_DL_LIBS})

# SIMD code is compiled for AVX-512, AVX2 and the baseline; more targets would only slow the build.
# Not every release of Highway has all of these.
set(unwanted SSSE3 SSE4 AVX3_DL AVX3_ZEN4 AVX3_SPR AVX10_2)
file(READ ${HWY_INCLUDE}/hwy/detect_targets.h known_targets)
set(disabled)
foreach(target IN LISTS unwanted)
  if(known_targets MATCHES "#define HWY_${target} ")
    list(APPEND disabled HWY_${target})
  endif()
endforeach()
list(JOIN disabled | disabled)
target_compile_definitions(umiak_dependencies INTERFACE "HWY_DISABLED_TARGETS=(${disabled})")
