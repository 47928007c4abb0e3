find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(umiak_tests ${test_sources})
target_include_directories(umiak_tests PRIVATE .)
target_compile_options(umiak_tests PRIVATE -O0)
target_link_libraries(umiak_tests PRIVATE umiak umiak_flags umiak_dependencies GTest::gmock_main)
add_test(NAME umiak_tests COMMAND umiak_tests)

# The quick part of scripts/sanitize: the same tests, with sanitized copies of what they aim at. The
# linker takes only the rest from the library.
set(source ${PROJECT_SOURCE_DIR}/src/umiak)
file(GLOB checked CONFIGURE_DEPENDS ${source}/core/*.cpp ${source}/autograd/*.cpp)
foreach(kernel linalg/blocked_product packed/product shape/copy sparse/groups)
  list(APPEND checked ${source}/kernels/cpu/${kernel}.cpp)
endforeach()
add_executable(umiak_sanitized_tests EXCLUDE_FROM_ALL ${test_sources} ${checked})
set_target_properties(umiak_sanitized_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(umiak_sanitized_tests PRIVATE .)
target_compile_options(umiak_sanitized_tests PRIVATE -O0 -g1 -fsanitize=address,undefined
                                                     -fno-sanitize-recover=all)
target_link_options(umiak_sanitized_tests PRIVATE -fsanitize=address,undefined)
target_link_libraries(umiak_sanitized_tests PRIVATE umiak umiak_dependencies GTest::gmock_main)
