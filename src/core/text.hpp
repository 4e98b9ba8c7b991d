#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace larder::detail {

/// The most bytes of a label that a message or a report shows.
inline constexpr std::size_t longest_label = 256;

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return std::move(out).str();
}

std::string_view strip(std::string_view text);
std::string lowercase(std::string_view text);

/// The stripped pieces of `text` between any of the `separators`, empty ones too.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// How many letters must be added, removed or replaced to turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// `text` cut to `longest_label` bytes at a character boundary, with `...` where it was cut.
std::string shorten(std::string_view text);

/// Users' text on one line: control characters and invalid UTF-8 become `\xNN`.
std::string printable(std::string_view text);

/// Users' text, shortened and printable, between single quotes.
std::string quote(std::string_view text);

/// The readable form of a C++ symbol or type name.
std::string demangle(const char* name);

}  // namespace larder::detail
