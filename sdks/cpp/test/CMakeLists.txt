cmake_minimum_required(VERSION 3.18)
project(matchfleet_tests LANGUAGES CXX)

option(MATCHFLEET_SANITIZE "Build with Clang's address and undefined-behaviour sanitizers, and for libFuzzer" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
if(MATCHFLEET_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fsanitize=fuzzer-no-link -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

add_subdirectory(.. matchfleet)

add_executable(driver driver/main.cpp driver/player.cpp driver/wire.cpp)
set_target_properties(driver PROPERTIES UNITY_BUILD ON)
target_include_directories(driver PRIVATE ../src)
target_link_libraries(driver PRIVATE matchfleet::curl)

if(MATCHFLEET_SANITIZE)
  add_executable(scenes scenes.cpp)
  target_link_libraries(scenes PRIVATE matchfleet::matchfleet)
  add_executable(fuzz fuzz.cpp)
  target_include_directories(fuzz PRIVATE ../src)
  target_link_libraries(fuzz PRIVATE matchfleet::matchfleet -fsanitize=fuzzer)
endif()

# The tests generate the headers of these into the build folder.
foreach(name sample typed)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_BINARY_DIR})
  target_link_libraries(${name} PRIVATE matchfleet::curl)
endforeach()
