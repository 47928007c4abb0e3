# AddressSanitizer and UndefinedBehaviorSanitizer, which end the process at the first fault.

set(CMAKE_CXX_FLAGS_SANITIZE "-O1 -gline-tables-only -fno-omit-frame-pointer")
set(sanitizers -fsanitize=address,undefined -shared-libsan)
add_compile_options(${sanitizers} -fno-sanitize-recover=all -Wno-unused-command-line-argument)
add_link_options(${sanitizers})
add_compile_definitions(UMIAK_SANITIZE _GLIBCXX_ASSERTIONS)

# The fuzzers steer by what they reach of the readers.
file(GLOB_RECURSE reader_sources src/umiak/formats/*.cpp src/umiak/graph/*.cpp src/umiak/named_ops/*.cpp src/umiak/schema/*.cpp
     src/umiak/tables/*.cpp)
set_source_files_properties(${reader_sources} PROPERTIES COMPILE_FLAGS -fsanitize=fuzzer-no-link)
