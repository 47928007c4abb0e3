# Sets UMIAK_HAS_NVCC if the CUDA backend is wanted, and there is an nvcc that can build it.

set(least_nvcc 13.0)
set(UMIAK_HAS_NVCC OFF)
find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)
if(UMIAK_CUDA AND CMAKE_CUDA_COMPILER)
  # CMake's own look at an old nvcc can end the whole configuration.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
  if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL least_nvcc)
    set(UMIAK_HAS_NVCC ON)
  else()
    message(WARNING "${CMAKE_CUDA_COMPILER} is ${nvcc_release} and umiak needs ${least_nvcc}, "
                    "so it is built without its CUDA backend")
  endif()
endif()
