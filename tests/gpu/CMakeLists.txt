# The CUDA backend's kernels, compiled for the host. It is never installed.
file(GLOB portable CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/umiak/kernels/cuda/*.cu
     ${PROJECT_SOURCE_DIR}/src/umiak/kernels/cuda/*.cpp ${PROJECT_SOURCE_DIR}/src/umiak/kernels/cuda/fused/*.cpp)
set_source_files_properties(${portable} PROPERTIES LANGUAGE CXX)
file(GLOB mocks CONFIGURE_DEPENDS mock_*.cpp)
add_library(umiak_mock_gpu MODULE EXCLUDE_FROM_ALL ${mocks} ${portable})
target_include_directories(umiak_mock_gpu SYSTEM PRIVATE ${EIGEN_INCLUDE} ${XXHASH_INCLUDE})
umiak_embed_fused_headers(umiak_mock_gpu)
target_compile_options(umiak_mock_gpu PRIVATE -O1 -fno-strict-aliasing)
find_library(BOOST_CONTEXT_LIBRARY boost_context REQUIRED)
target_link_libraries(umiak_mock_gpu PRIVATE umiak umiak_flags ${BOOST_CONTEXT_LIBRARY})
