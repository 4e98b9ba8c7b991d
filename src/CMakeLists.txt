include(CheckCXXSourceCompiles)
include(../cmake/LarderReportPage.cmake)

set(LARDER_ENABLE_LEDGER ${Larder_ENABLE_LEDGER})
configure_file(../cmake/config.hpp.in "${PROJECT_BINARY_DIR}/include/larder/config.hpp")
larder_embed_report_page("${CMAKE_CURRENT_BINARY_DIR}/report_page.hpp")

set(json_sources core/json_absent.cpp ledger/report/json_absent.cpp)
if(nlohmann_json_FOUND)
  set(json_sources core/json.cpp ledger/report/read_json.cpp ledger/report/render_json.cpp
                   ledger/trace/chrome_trace.cpp)
endif()
if(LARDER_HAS_JSON)
  list(APPEND json_sources
    array/zarr/codecs/parsing.cpp array/zarr/fill_value.cpp array/zarr/zarr_attributes.cpp
    array/zarr/zarr_groups.cpp array/zarr/zarr_parsing.cpp array/zarr/zarr_writing.cpp
    array/zarr/structured.cpp)
else()
  list(APPEND json_sources array/zarr/zarr_absent.cpp)
endif()

# Always shared, so that every part of a process sees one ledger.
add_library(larder_base SHARED
  core/bytes.cpp core/environment.cpp core/messages.cpp core/ranks.cpp core/settings.cpp
  core/size.cpp core/text.cpp
  core/system/call_stack.cpp core/system/file.cpp core/system/mapping.cpp core/system/system.cpp
  core/system/threads.cpp core/system/workers.cpp
  core/system/children.cpp core/system/cores.cpp core/system/drafts.cpp core/system/fork.cpp
  ledger/state.cpp ledger/entry.cpp ledger/journal.cpp ledger/limits.cpp ledger/refusal.cpp ledger/regions.cpp
  ledger/run.cpp ledger/shelf.cpp ledger/stock_views.cpp ledger/timeline.cpp
  ledger/report/merge.cpp ledger/report/render_merged.cpp ledger/report/render_text.cpp
  ledger/report/report.cpp ledger/report/take_report.cpp
  ledger/findings/rules.cpp ledger/findings/sites.cpp ledger/findings/study.cpp
  ledger/findings/watch.cpp ledger/findings/wording.cpp ledger/chunks.cpp ledger/failure.cpp
  ledger/buffers.cpp ledger/ranking.cpp ledger/unused_budgets.cpp
  ledger/trace/trace.cpp ledger/trace/trace_scanner.cpp ledger/trace/trace_writer.cpp
  pool/arena.cpp pool/heap.cpp pool/pool.cpp
  store/catalog.cpp store/open.cpp store/store.cpp
  store/blobs/blob_backing.cpp store/blobs/tag.cpp store/blobs/tag_moving.cpp
  store/blobs/tag_forking.cpp store/blobs/tag_saving.cpp store/blobs/unsaved_bytes.cpp
  store/home/groups.cpp store/home/lock_trial.cpp store/tiers/forking.cpp store/tiers/spill_file.cpp
  store/home/dir_home.cpp store/home/file_system.cpp store/home/keys.cpp store/home/s3_module.cpp
  store/packing/exact.cpp store/packing/rounded.cpp store/tiers/packed_tier.cpp
  store/tiers/level.cpp store/tiers/ram_tier.cpp store/tiers/rebalance.cpp
  store/tiers/spill_tier.cpp store/tiers/tiers.cpp store/tiers/yielding.cpp
  array/annotations.cpp array/array.cpp array/catalog.cpp array/chunk_backing.cpp
  array/picking.cpp array/resizing.cpp array/snapshot.cpp array/standing.cpp
  array/checkpoint/checkpoint.cpp array/checkpoint/checkpoint_writing.cpp
  array/checkpoint/frozen_array.cpp array/checkpoint/history.cpp array/zarr/editions.cpp
  array/formats/dtype.cpp array/formats/formats.cpp array/formats/hdf5.cpp array/formats/netcdf.cpp
  array/formats/array_file.cpp array/formats/npy.cpp array/formats/numbers.cpp
  array/formats/records.cpp
  array/generations/generations.cpp array/generations/stamps.cpp
  array/geometry/grid.cpp array/geometry/partition.cpp array/geometry/section_set.cpp
  array/geometry/picks.cpp array/geometry/strided.cpp
  array/io/decoding.cpp array/io/export.cpp array/io/export_group.cpp array/io/export_s3.cpp
  array/io/export_zarr.cpp array/io/flat_reader.cpp array/io/mapping_reader.cpp array/io/reader.cpp
  array/io/rechunk.cpp
  array/zarr/codecs/codecs.cpp array/zarr/codecs/compressors.cpp array/zarr/codecs/filters.cpp
  array/zarr/shard.cpp array/zarr/zarr_array.cpp array/zarr/zarr_hierarchy.cpp array/zarr/zarr_node.cpp
  ${json_sources})
add_library(Larder::base ALIAS larder_base)
larder_library_options(larder_base)
target_include_directories(larder_base
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
# Apart, since the JSON library is slow to compile.
set_source_files_properties(${json_sources} PROPERTIES UNITY_GROUP json)
target_link_libraries(larder_base PUBLIC Threads::Threads
                      PRIVATE ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:larder_codecs>)
set_target_properties(larder_base PROPERTIES EXPORT_NAME base SOVERSION ${PROJECT_VERSION})
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  # Calls within the library are on the path of every allocation.
  target_compile_options(larder_base PRIVATE -fno-semantic-interposition -fno-plt
                                             -ftls-model=initial-exec)
  target_link_options(larder_base PRIVATE LINKER:-Bsymbolic-functions)
endif()

# larder_module(NAME SOURCES ... LIBRARIES ...) is a part that Larder::base loads on first use.
add_custom_target(larder_modules)
function(larder_module name)
  cmake_parse_arguments(module "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(larder_${name} MODULE ${module_SOURCES})
  larder_library_options(larder_${name})
  target_link_libraries(larder_${name} PRIVATE Larder::base ${module_LIBRARIES})
  set_target_properties(larder_${name} PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
  string(TOUPPER ${name} macro)
  target_compile_definitions(larder_base PRIVATE
    LARDER_${macro}_MODULE="${CMAKE_SHARED_MODULE_PREFIX}larder_${name}${CMAKE_SHARED_MODULE_SUFFIX}")
  add_dependencies(larder_modules larder_${name})
  install(TARGETS larder_${name} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()

if(LARDER_HAS_HDF5)
  larder_module(hdf5 LIBRARIES HDF5::HDF5 SOURCES
    array/formats/hdf5/dimensions.cpp array/formats/hdf5/filters.cpp array/formats/hdf5/library.cpp
    array/formats/hdf5/module.cpp array/formats/hdf5/sources.cpp array/formats/hdf5/types.cpp)
endif()
if(LARDER_HAS_ZIP)
  larder_module(zip LIBRARIES "${Larder_ZIP_LIBRARY}"
                SOURCES array/formats/zip/archive.cpp array/formats/zip/home.cpp)
  target_include_directories(larder_zip SYSTEM PRIVATE "${Larder_ZIP_INCLUDE_DIR}")
endif()
if(LARDER_HAS_ZFP)
  larder_module(zfp LIBRARIES "${Larder_ZFP_LIBRARY}" SOURCES store/packing/zfp_module.cpp)
  target_include_directories(larder_zfp SYSTEM PRIVATE "${Larder_ZFP_INCLUDE_DIR}")
endif()
if(LARDER_HAS_S3)
  larder_module(s3 LIBRARIES CURL::libcurl OpenSSL::Crypto EXPAT::EXPAT SOURCES
    store/s3/account.cpp store/s3/bucket.cpp store/s3/client.cpp store/s3/connections.cpp
    store/s3/downloads.cpp store/s3/home.cpp store/s3/node_cache.cpp store/s3/read_ahead.cpp
    store/s3/credential_process.cpp store/s3/signing.cpp store/s3/xml.cpp)
endif()

set(CMAKE_REQUIRED_LIBRARIES backtrace)
check_cxx_source_compiles("#include <backtrace.h>
  int main() { return backtrace_create_state(nullptr, 0, nullptr, nullptr) != nullptr; }"
  Larder_HAS_LIBBACKTRACE)
unset(CMAKE_REQUIRED_LIBRARIES)
target_compile_definitions(larder_base PRIVATE
  LARDER_HAS_LIBBACKTRACE=$<BOOL:${Larder_HAS_LIBBACKTRACE}>)
target_link_libraries(larder_base PRIVATE $<$<BOOL:${Larder_HAS_LIBBACKTRACE}>:backtrace>)

if(NOT Larder_ENABLE_KOKKOS)
  return()
endif()

# A shared library over a static Kokkos would hold a second copy of Kokkos's state.
get_target_property(kokkos_type Kokkos::kokkoscore TYPE)
string(REPLACE "_LIBRARY" "" larder_linkage "${kokkos_type}")
set(runtime host)
foreach(device CUDA HIP SYCL)
  if(Kokkos_ENABLE_${device} OR device IN_LIST Kokkos_DEVICES)
    string(TOLOWER ${device} runtime)
  endif()
endforeach()

include(paged/sources.cmake)
add_library(larder ${larder_linkage}
  backend/${runtime}.cpp backend/devices.cpp backend/stack_watch.cpp
  spaces/advice.cpp spaces/allocation.cpp spaces/checker.cpp spaces/detail/kokkos_adapter.cpp
  spaces/field_layout.cpp spaces/lifetime.cpp spaces/limits.cpp spaces/mapped.cpp spaces/memory_resource.cpp spaces/pools.cpp
  spaces/pointer_table.cpp spaces/spaces.cpp spaces/stock_pool.cpp spaces/tool_hooks.cpp
  spaces/tensor.cpp
  ${paged_sources})
add_library(Larder::larder ALIAS larder)
larder_library_options(larder)
target_link_libraries(larder PUBLIC Larder::base Kokkos::kokkos)
set_target_properties(larder PROPERTIES POSITION_INDEPENDENT_CODE ON SOVERSION ${PROJECT_VERSION}
                                        INSTALL_RPATH "$ORIGIN")
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND runtime STREQUAL "host")
  target_compile_options(larder PRIVATE -fno-semantic-interposition -fno-plt)
endif()
add_dependencies(larder larder_modules)

if(LARDER_HAS_MPI)
  add_subdirectory(mpi)
endif()
