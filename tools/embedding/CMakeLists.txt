# A CMake project that uses an installed heed. translate.cpp is the one in tools/examples.
cmake_minimum_required(VERSION 3.16)
project(user CXX)

find_package(heed 0.1 REQUIRED)
add_executable(product product.cpp)
target_link_libraries(product PRIVATE heed::tensor)

if(WITH_LIBRARY)
  find_package(heed 0.1 REQUIRED COMPONENTS heed)
  add_executable(translate translate.cpp)
  target_link_libraries(translate PRIVATE heed::heed)
endif()
