# The optional libraries behind the file formats. Each is used if it is found, unless its
# Larder_ENABLE_* option is OFF; with ON, it must be found.

# larder_optional(NAME PURPOSE FOUND) sets LARDER_HAS_<NAME>.
macro(larder_optional name purpose found)
  set(Larder_ENABLE_${name} AUTO CACHE STRING "${purpose}: ON, OFF or AUTO")
  set(LARDER_HAS_${name} 0)
  if(Larder_ENABLE_${name} AND ${found})
    set(LARDER_HAS_${name} 1)
  elseif(Larder_ENABLE_${name} STREQUAL "AUTO")
    message(STATUS "Larder is built without ${purpose}")
  elseif(Larder_ENABLE_${name})
    message(FATAL_ERROR "Larder_ENABLE_${name} is ON, but nothing was found for ${purpose}")
  endif()
endmacro()

# The same, for a library that is found by its file and one of its headers.
macro(larder_find_optional name library header purpose)
  find_library(Larder_${name}_LIBRARY ${library})
  find_path(Larder_${name}_INCLUDE_DIR ${header})
  set(found OFF)
  if(Larder_${name}_LIBRARY AND Larder_${name}_INCLUDE_DIR)
    set(found ON)
  endif()
  larder_optional(${name} "${purpose}" found)
endmacro()

add_library(larder_codecs INTERFACE)
macro(larder_optional_library name library header purpose)
  larder_find_optional(${name} ${library} ${header} "${purpose}")
  target_compile_definitions(larder_codecs INTERFACE LARDER_HAS_${name}=${LARDER_HAS_${name}})
  if(LARDER_HAS_${name})
    target_include_directories(larder_codecs SYSTEM INTERFACE "${Larder_${name}_INCLUDE_DIR}")
    target_link_libraries(larder_codecs INTERFACE "${Larder_${name}_LIBRARY}")
  endif()
endmacro()

larder_optional_library(ZLIB z zlib.h "gzip chunks (zlib)")
larder_optional_library(ZSTD zstd zstd.h "zstd chunks (libzstd)")
larder_optional_library(BLOSC blosc blosc.h "blosc chunks and the packed tier (c-blosc)")
larder_optional_library(LZ4 lz4 lz4.h "lz4 chunks (LZ4)")
larder_optional_library(BZIP2 bz2 bzlib.h "bz2 chunks (bzip2)")
larder_optional_library(LZMA lzma lzma.h "lzma chunks (XZ)")
larder_optional_library(LZF lzf liblzf/lzf.h "lzf chunks (LibLZF)")
larder_optional_library(ISAL isal isa-l/crc.h "fast checksums (ISA-L)")

# The C library's own, for Base64.
target_link_libraries(larder_codecs INTERFACE resolv)

larder_find_optional(ZIP zip zipconf.h ".npz files and zipped Zarr (libzip)")
larder_find_optional(ZFP zfp zfp/version.h "packing within a tolerance (zfp 1.0)")

# The option is for Zarr. Reports use the library wherever it is found.
find_package(nlohmann_json 3.9 CONFIG QUIET)
larder_optional(JSON "Zarr and the dir home (nlohmann/json)" nlohmann_json_FOUND)
if(nlohmann_json_FOUND)
  target_link_libraries(larder_codecs INTERFACE nlohmann_json::nlohmann_json)
else()
  message(STATUS "Larder is built without JSON and HTML reports (nlohmann/json)")
endif()

if(NOT Larder_ENABLE_HDF5 STREQUAL "OFF")
  enable_language(C) # FindHDF5 needs it.
  find_package(HDF5 1.10 COMPONENTS C QUIET)
endif()
larder_optional(HDF5 "HDF5 and netCDF-4 files (HDF5)" HDF5_FOUND)

set(found OFF)
if(NOT Larder_ENABLE_S3 STREQUAL "OFF")
  find_package(CURL 7.62 QUIET)
  find_package(OpenSSL 1.1.1 QUIET COMPONENTS Crypto)
  find_package(EXPAT QUIET)
  if(CURL_FOUND AND OPENSSL_FOUND AND EXPAT_FOUND)
    set(found ON)
  endif()
endif()
larder_optional(S3 "the s3 home (libcurl, OpenSSL and Expat)" found)
