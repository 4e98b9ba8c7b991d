# Sets LARDER_HAS_C and LARDER_HAS_FORTRAN. A project that builds Larder with itself gets, and pays
# for, only the interfaces of the languages that it has enabled.

set(wanted ${PROJECT_IS_TOP_LEVEL})
if("Fortran" IN_LIST larder_outer_languages OR Larder_ENABLE_FORTRAN STREQUAL "ON")
  set(wanted ON)
endif()
set(found OFF)
if(wanted AND Larder_ENABLE_KOKKOS AND NOT Larder_ENABLE_FORTRAN STREQUAL "OFF"
   AND NOT Larder_ENABLE_C STREQUAL "OFF")
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    # A compiler that cannot build the module must not cost the rest of Larder its build.
    include(CheckFortranSourceCompiles)
    check_fortran_source_compiles([[
      program probe
      contains
        subroutine forget(array)
          real, pointer :: array(..)
          select rank (array)
          rank (1)
            nullify(array)
          end select
        end subroutine
      end program]] Larder_HAS_SELECT_RANK SRC_EXT f90)
    set(found ${Larder_HAS_SELECT_RANK})
  endif()
endif()
larder_optional(FORTRAN "Larder::fortran (a Fortran compiler with SELECT RANK)" found)

set(found OFF)
if(Larder_ENABLE_KOKKOS AND (wanted OR "C" IN_LIST larder_outer_languages OR Larder_ENABLE_C STREQUAL "ON"))
  set(found ON)
endif()
larder_optional(C "Larder::c (Kokkos)" found)

if(LARDER_HAS_C AND larder_outer_languages MATCHES "(^|;)(C|Fortran)(;|$)"
   AND NOT "CXX" IN_LIST larder_outer_languages)
  message(WARNING "Larder is C++, so a project that links it must enable that too: "
                  "add CXX to the LANGUAGES of its project().")
endif()
