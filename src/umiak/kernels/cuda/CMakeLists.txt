# The CUDA backend: a library of its own, which the extension loads on first use.

find_package(CUDAToolkit REQUIRED)

# cuDNN is not part of the toolkit, nor its C++ front end of cuDNN. NVIDIA's wheels of them will do.
find_package(Python COMPONENTS Interpreter QUIET)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
                OUTPUT_VARIABLE python_path)
list(TRANSFORM python_path APPEND /nvidia/cudnn OUTPUT_VARIABLE cudnn_homes)
list(PREPEND cudnn_homes ${CUDAToolkit_LIBRARY_ROOT} ${CUDAToolkit_BIN_DIR}/..)
find_path(CUDNN_INCLUDE cudnn.h HINTS ${cudnn_homes} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${cudnn_homes} PATH_SUFFIXES lib64 lib)
find_path(CUDNN_FRONTEND_INCLUDE cudnn_frontend.h HINTS ${python_path} PATH_SUFFIXES include NO_CACHE)
if(NOT CUDNN_INCLUDE OR NOT CUDNN_LIBRARY OR NOT CUDNN_FRONTEND_INCLUDE)
  message(WARNING "nvcc is here but cuDNN 9 or its front end (nvidia-cudnn-frontend) is not, "
                  "so umiak is built without its CUDA backend")
  return()
endif()

# CMake learned this flag in 3.25.2, and Debian 12 has 3.25.1.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu *.cpp)
add_library(umiak_cuda MODULE ${sources})
set_target_properties(umiak_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden
                                            INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(umiak_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE} ${CUDNN_FRONTEND_INCLUDE}
                                                     ${EIGEN_INCLUDE} ${XXHASH_INCLUDE})
umiak_embed_fused_headers(umiak_cuda)
# Fused kernels cannot have multiply-adds, and must give the bits of these.
set_source_files_properties(activation.cu elementwise.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
# Most of the front end only builds graphs, once, and optimising it would take a minute.
set_source_files_properties(nvidia/cudnn_attention.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS CUDNN_FRONTEND_SKIP_JSON_LIB)
# A call of host code from a kernel is only a warning to nvcc, and leaves the kernel broken.
target_compile_options(
  umiak_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda --expt-relaxed-constexpr
                     --Werror=cross-execution-space-call --diag-error=20011,20014 -Xfatbin=-compress-all>)
target_link_libraries(umiak_cuda PRIVATE umiak CUDA::cublas CUDA::cublasLt CUDA::cufft CUDA::cusolver
                                         ${CUDNN_LIBRARY})
# It takes only the few objects that it needs from the CPU library, and none of its dependencies.
target_link_options(umiak_cuda PRIVATE LINKER:--as-needed,--no-undefined)
install(TARGETS umiak_cuda LIBRARY DESTINATION umiak/lib)
