cmake_minimum_required(VERSION 3.18)
project(matchfleet LANGUAGES CXX)

option(MATCHFLEET_CURL "Build matchfleet::curl, a transport on libcurl" ON)

find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

function(matchfleet_library name)
  add_library(${name} STATIC ${ARGN})
  target_compile_features(${name} PUBLIC cxx_std_17)
  # One unit compiles several times faster than many, which would each read the same standard headers.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT MSVC)
    # A fused multiply-add would round a field's value otherwise than the host does.
    target_compile_options(${name} PRIVATE -fno-exceptions -ffp-contract=off)
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
matchfleet_library(matchfleet ${sources})
set_source_files_properties(src/core/json_text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(matchfleet PUBLIC include PRIVATE src)
target_link_libraries(matchfleet PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
add_library(matchfleet::matchfleet ALIAS matchfleet)

if(MATCHFLEET_CURL)
  find_package(CURL 8.14 REQUIRED)
  matchfleet_library(matchfleet_curl curl/curl_transport.cpp curl/transfer.cpp)
  target_link_libraries(matchfleet_curl PUBLIC matchfleet PRIVATE CURL::libcurl Threads::Threads)
  add_library(matchfleet::curl ALIAS matchfleet_curl)
endif()
