# This folder builds as part of Larder, and on its own against an installed Larder.
cmake_minimum_required(VERSION 3.22)
project(LarderExamples LANGUAGES CXX)

if(NOT TARGET Larder::larder)
  set(CMAKE_CXX_EXTENSIONS OFF)
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
  endif()
  find_package(Larder REQUIRED)
endif()

add_executable(larder_demo standardise/main.cpp standardise/kernels.cpp standardise/options.cpp
                           standardise/reference.cpp)
add_executable(larder_fields fields.cpp)
add_executable(larder_shelves shelves.cpp)

set(examples larder_demo larder_fields larder_shelves)
foreach(example acoustic_wave conjugate_gradients gray_scott k_means logistic producer)
  add_executable(larder_${example} paged/${example}.cpp)
  list(APPEND examples larder_${example})
endforeach()

if(TARGET Larder::mpi)
  add_executable(larder_gray_scott_mpi mpi/gray_scott.cpp)
  target_link_libraries(larder_gray_scott_mpi PRIVATE Larder::mpi)
  list(APPEND examples larder_gray_scott_mpi)
endif()

foreach(example IN LISTS examples)
  target_link_libraries(${example} PRIVATE Larder::larder)
  if(COMMAND larder_target_options)
    larder_target_options(${example})
  endif()
endforeach()

if(TARGET Larder::fortran AND CMAKE_Fortran_COMPILER_LOADED)
  add_executable(larder_heat fortran/heat.f90 fortran/laplacian.cpp)
  target_link_libraries(larder_heat PRIVATE Larder::fortran)
  if(NOT CMAKE_Fortran_COMPILER_ID MATCHES "GNU|Flang") # Their `main` is not in the object.
    set_target_properties(larder_heat PROPERTIES LINKER_LANGUAGE Fortran)
  endif()
endif()
