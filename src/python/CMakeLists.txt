find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# The build folder's python/ goes on PYTHONPATH as it is.
set(package "${PROJECT_BINARY_DIR}/python/larder")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/larder" larder/*.py larder/*.pyi larder/py.typed)
foreach(module IN LISTS modules)
  configure_file(larder/${module} "${package}/${module}" COPYONLY)
endforeach()

pybind11_add_module(larder_python NO_EXTRAS native.cpp unlocked.cpp)
larder_target_options(larder_python)
target_link_libraries(larder_python PRIVATE Larder::base)
add_dependencies(larder_python larder_modules)
target_compile_options(larder_python PRIVATE $<$<CONFIG:Release>:-O1> $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
set_target_properties(larder_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON INSTALL_RPATH "$ORIGIN"
                                               LIBRARY_OUTPUT_DIRECTORY "${package}")

# A wheel carries its own copy of the library.
if(SKBUILD)
  list(TRANSFORM modules PREPEND larder/)
  install(FILES ${modules} DESTINATION larder COMPONENT python)
  install(TARGETS larder_python larder_base LIBRARY DESTINATION larder COMPONENT python NAMELINK_SKIP)
  get_target_property(parts larder_modules MANUALLY_ADDED_DEPENDENCIES)
  if(parts)
    install(TARGETS ${parts} LIBRARY DESTINATION larder COMPONENT python)
  endif()
endif()
