find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(umiak_tests ${test_sources})
target_include_directories(umiak_tests PRIVATE .)
target_compile_options(umiak_tests PRIVATE -O0)
target_link_libraries(umiak_tests PRIVATE umiak umiak_flags umiak_dependencies GTest::gmock_main)
add_test(NAME umiak_tests COMMAND umiak_tests)
