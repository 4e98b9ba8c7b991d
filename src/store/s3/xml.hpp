#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace larder::detail::s3 {

/// The texts of a reply's elements, by paths such as `Error/Code`.
class Xml {
 public:
  /// Empty unless the document is whole.
  static std::optional<Xml> parse(ByteView document);

  const std::string& root() const { return root_; }
  std::vector<std::string> all(const std::string& path) const;
  /// Empty if there is none.
  std::string first(const std::string& path) const;

 private:
  std::string root_;
  std::map<std::string, std::vector<std::string>> texts_;
};

}  // namespace larder::detail::s3
