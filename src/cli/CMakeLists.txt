add_executable(larder_cli
  arguments.cpp command.cpp main.cpp
  arrays/contents.cpp arrays/convert.cpp arrays/ls.cpp arrays/stats.cpp arrays/verify.cpp
  check/check.cpp check/examiner.cpp check/watched_program.cpp
  replay/replay.cpp replay/simulation.cpp
  reports/advice.cpp reports/diff.cpp reports/label_counts.cpp reports/report.cpp
  reports/saved_peaks.cpp reports/trace_report.cpp
  reports/gate.cpp reports/trace_study.cpp
  run/run.cpp run/supervisor.cpp)
if(nlohmann_json_FOUND)
  target_sources(larder_cli PRIVATE json_output.cpp)
  target_link_libraries(larder_cli PRIVATE nlohmann_json::nlohmann_json)
else()
  target_sources(larder_cli PRIVATE json_absent.cpp)
endif()
add_executable(Larder::cli ALIAS larder_cli)
larder_target_options(larder_cli)
target_link_libraries(larder_cli PRIVATE Larder::base ${CMAKE_DL_LIBS})
target_compile_definitions(larder_cli PRIVATE
  LARDER_TOOL_FILE="$<TARGET_FILE_NAME:larder_tool>"
  LARDER_PRELOAD_FILE="$<TARGET_FILE_NAME:larder_preload>")
add_dependencies(larder_cli larder_tool larder_preload larder_modules)
if(Larder_ENABLE_WERROR)
  target_compile_options(larder_cli PRIVATE -Werror)
endif()

# Found from the program's own folder, so that an installed copy can be moved.
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(larder_cli PROPERTIES
  OUTPUT_NAME larder EXPORT_NAME cli INSTALL_RPATH "$ORIGIN/${libraries}"
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin" UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS larder_cli EXPORT LarderTargets)
