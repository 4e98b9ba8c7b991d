# The Kokkos Tools plug-in, and the library that `larder run --pool` preloads. Neither links Kokkos.
add_library(larder_tool MODULE chain.cpp plug_in.cpp pooling.cpp run.cpp shelving.cpp summary.cpp)
add_library(larder_preload MODULE preload.cpp)
target_link_libraries(larder_tool PRIVATE Larder::base ${CMAKE_DL_LIBS})
target_include_directories(larder_tool PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(larder_tool PROPERTIES INSTALL_RPATH "$ORIGIN")

# Shells and launchers load it too, and they have no sanitizer's runtime.
target_compile_options(larder_preload PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(larder_preload PRIVATE -fno-sanitize=all LINKER:--as-needed)
target_include_directories(larder_preload PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(larder_preload PRIVATE ${CMAKE_DL_LIBS})

foreach(name tool preload)
  larder_target_options(larder_${name})
  target_compile_options(larder_${name} PRIVATE $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
  set_target_properties(larder_${name} PROPERTIES
    EXPORT_NAME ${name} CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:larder_base>")
  install(TARGETS larder_${name} EXPORT LarderTargets LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endforeach()
set_target_properties(larder_tool PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

foreach(fact kokkos_version kokkos_backends kokkos_library spaces_library)
  set(${fact} "")
endforeach()
if(Larder_ENABLE_KOKKOS)
  set(kokkos_version "${Kokkos_VERSION}")
  set(backends "")
  foreach(backend SERIAL OPENMP THREADS CUDA HIP SYCL)
    if(Kokkos_ENABLE_${backend} OR backend IN_LIST Kokkos_DEVICES)
      list(APPEND backends ${backend})
    endif()
  endforeach()
  list(JOIN backends "," kokkos_backends)
  string(TOLOWER "${kokkos_backends}" kokkos_backends)
  get_target_property(linkage larder TYPE)
  if(linkage STREQUAL "SHARED_LIBRARY")
    set(kokkos_library "$<TARGET_SONAME_FILE_NAME:Kokkos::kokkoscore>")
    set(spaces_library "$<TARGET_SONAME_FILE_NAME:larder>")
    add_dependencies(larder_preload larder)
  endif()
endif()
configure_file(build.hpp.in build.hpp.in @ONLY)
file(GENERATE OUTPUT tool_build.hpp INPUT "${CMAKE_CURRENT_BINARY_DIR}/build.hpp.in")

if(NOT Larder_ENABLE_KOKKOS)
  return()
endif()

# Larder::autopool is an object rather than an archive, so that it comes before Kokkos on any link
# line. The names are those of src/backend/stock_symbols.hpp.
add_library(larder_autopool_object OBJECT autopool.cpp)
larder_target_options(larder_autopool_object)
target_compile_options(larder_autopool_object PRIVATE $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
target_link_libraries(larder_autopool_object PRIVATE Larder::larder)
set_target_properties(larder_autopool_object PROPERTIES
  EXPORT_NAME autopool_object POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)

set(spaces 9HostSpace)
set(on_instance "")
if("CUDA" IN_LIST backends)
  list(APPEND spaces 9CudaSpace 12CudaUVMSpace 19CudaHostPinnedSpace)
  set(on_instance 9CudaSpace8allocateERKNS_4Cuda)
elseif("HIP" IN_LIST backends)
  list(APPEND spaces 8HIPSpace 15HIPManagedSpace 18HIPHostPinnedSpace)
  set(on_instance 8HIPSpace8allocateERKNS_3HIP)
elseif("SYCL" IN_LIST backends)
  set(on_instance 18SYCLDeviceUSMSpace 18SYCLSharedUSMSpace 16SYCLHostUSMSpace)
  list(APPEND spaces ${on_instance})
  list(TRANSFORM on_instance APPEND 8allocateERKNS_4SYCL)
endif()
list(TRANSFORM on_instance APPEND EPKcmm OUTPUT_VARIABLE wrapped)
foreach(space IN LISTS spaces)
  list(APPEND wrapped ${space}8allocateEPKcmm ${space}10deallocateEPKcPvmm ${space}10deallocateEPvm)
endforeach()
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=_ZNK6Kokkos")

add_library(larder_autopool INTERFACE)
add_library(Larder::autopool ALIAS larder_autopool)
set_target_properties(larder_autopool PROPERTIES EXPORT_NAME autopool)
target_link_options(larder_autopool INTERFACE ${wrapped})
target_link_libraries(larder_autopool INTERFACE Larder::larder
  "$<BUILD_INTERFACE:$<TARGET_OBJECTS:larder_autopool_object>>"
  "$<INSTALL_INTERFACE:$<TARGET_OBJECTS:Larder::autopool_object>>")
add_dependencies(larder_autopool larder_autopool_object)
install(TARGETS larder_autopool larder_autopool_object EXPORT LarderTargets
        OBJECTS DESTINATION "${CMAKE_INSTALL_LIBDIR}/larder")
