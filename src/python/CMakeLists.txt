find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# The build folder's python/ goes on PYTHONPATH as it is.
set(package "${PROJECT_BINARY_DIR}/python/larder")
set(modules __init__.py _array.py _attributes.py _handle.py _native.pyi _report.py _selection.py _store.py py.typed)
foreach(module IN LISTS modules)
  configure_file(larder/${module} "${package}/${module}" COPYONLY)
endforeach()

pybind11_add_module(larder_python NO_EXTRAS native.cpp)
larder_target_options(larder_python)
target_link_libraries(larder_python PRIVATE Larder::base)
add_dependencies(larder_python larder_modules)
target_compile_options(larder_python PRIVATE $<$<CONFIG:Release>:-O1> $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
set_target_properties(larder_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH "$ORIGIN"
                                               LIBRARY_OUTPUT_DIRECTORY "${package}")

# A wheel carries its own copy of the library.
if(SKBUILD)
  list(TRANSFORM modules PREPEND larder/)
  install(FILES ${modules} DESTINATION larder COMPONENT python)
  install(TARGETS larder_python larder_base LIBRARY DESTINATION larder COMPONENT python NAMELINK_SKIP)
  foreach(part larder_hdf5 larder_s3 larder_zip)
    if(TARGET ${part})
      install(TARGETS ${part} LIBRARY DESTINATION larder COMPONENT python)
    endif()
  endforeach()
endif()
