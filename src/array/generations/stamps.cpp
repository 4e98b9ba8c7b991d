#include <sstream>

#include <larder/core/error.hpp>

#include "array/generations/generations.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view stamps_magic = "larder-generations";
constexpr int stamps_format = 1;

}  // namespace

SectionSet Stamps::add(const Section& section, std::uint64_t generation) {
  SectionSet risen(section);
  for (auto& [stamp, parts] : stamps_)
    stamp >= generation ? risen.subtract(parts) : parts.subtract(section);
  stamps_[generation].add(risen);
  std::erase_if(stamps_, [](const auto& stamp) { return stamp.second.empty(); });
  return risen;
}

SectionSet Stamps::add(const Stamps& others) {
  SectionSet risen;
  for (const auto& [generation, parts] : others.stamps_) {
    for (const Section& part : parts) risen.add(add(part, generation));
  }
  return risen;
}

std::uint64_t Stamps::lowest(const Section& section) const {
  std::size_t stamped = 0;
  for (auto stamp = stamps_.rbegin(); stamp != stamps_.rend(); ++stamp) {
    stamped += stamp->second.count(section);
    if (stamped == section.size()) return stamp->first;
  }
  return 0;
}

SectionSet Stamps::before(const Section& section, std::uint64_t generation) const {
  SectionSet older(section);
  for (auto stamp = stamps_.lower_bound(generation); stamp != stamps_.end(); ++stamp)
    older.subtract(stamp->second);
  return older;
}

Stamps Stamps::within(const Section& section) const {
  Stamps common;
  for (const auto& [generation, parts] : stamps_) {
    if (SectionSet inside = parts.within(section); !inside.empty())
      common.stamps_[generation] = std::move(inside);
  }
  return common;
}

std::string Stamps::text() const {
  std::string lines = concat(stamps_magic, ' ', stamps_format, '\n');
  for (const auto& [generation, parts] : stamps_) {
    for (const Section& part : parts) {
      lines += std::to_string(generation);
      for (std::size_t axis = 0; axis < part.rank(); ++axis)
        lines += concat(' ', part.begin[axis], ' ', part.end[axis]);
      lines += '\n';
    }
  }
  return lines + "end\n";
}

Stamps Stamps::parse(std::string_view text, const Section& page) {
  std::istringstream in{std::string(text)};
  in.imbue(std::locale::classic());
  std::string word;
  int format = 0;
  in >> word >> format;
  if (word == stamps_magic && format > stamps_format) {
    throw FormatError(concat("its generations are in format ", format, ", and this release reads ",
                             stamps_format));
  }
  bool sound = word == stamps_magic && format == stamps_format;
  Stamps parsed;
  for (std::uint64_t generation = 0; sound && in >> generation;) {
    Section section = page;
    for (std::size_t axis = 0; axis < page.rank(); ++axis)
      in >> section.begin[axis] >> section.end[axis];
    sound = in && section.within(page) == section && !section.empty();
    if (sound) parsed.add(section, generation);
  }
  in.clear();
  if (!sound || !(in >> word) || word != "end")
    throw FormatError("the record of its generations is damaged");
  return parsed;
}

}  // namespace larder::detail
