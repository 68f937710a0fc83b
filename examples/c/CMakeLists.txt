# A project of its own, which finds an installed hypee; and part of hypee's build.
cmake_minimum_required(VERSION 3.20)
project(hypee_example LANGUAGES C)

if(NOT TARGET hypee::hypee)
  find_package(hypee CONFIG REQUIRED)
endif()
add_executable(hypee-example listen.c)
target_link_libraries(hypee-example PRIVATE hypee::hypee)
