# A user's project. .ci/package.sh copies it out of the checkout, with the examples as its programs.
cmake_minimum_required(VERSION 3.22)
project(Outside LANGUAGES CXX)

if(LARDER_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Larder GIT_REPOSITORY "${LARDER_GIT_URL}" GIT_TAG "${LARDER_GIT_TAG}")
  FetchContent_MakeAvailable(Larder)
else()
  find_package(Larder 0.1 REQUIRED COMPONENTS mpi)
endif()

add_subdirectory(examples)
