cmake_minimum_required(VERSION 3.22)
project(umiak_examples LANGUAGES CXX)

find_package(umiak 0.1 REQUIRED)

foreach(example train predict)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE umiak::umiak)
endforeach()
