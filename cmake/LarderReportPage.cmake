# Joins the HTML report's page, style and script into one string in `header`.
function(larder_embed_report_page header)
  set(folder "${Larder_SOURCE_DIR}/src/ledger/report/page")
  file(READ "${folder}/page.html" page)
  file(GLOB parts RELATIVE "${folder}" CONFIGURE_DEPENDS "${folder}/*")
  foreach(part IN LISTS parts)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${part}")
    file(READ "${folder}/${part}" text)
    string(REPLACE "{{${part}}}" "${text}" page "${page}")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace larder::detail {
inline constexpr std::string_view report_page = R"page(@page@)page";
}
]])
endfunction()
