#pragma once

#include <typeinfo>

#include <larder/array/element_type.hpp>

namespace larder::c {

/// What a `larder_type` stands for.
struct Type {
  const char* name;
  std::size_t bytes;
  ElementType stored;
  const std::type_info* in_reports;
  bool holds_floats = false;

  /// Whether its elements are wider in memory than in a store.
  bool is_wide_logical() const { return bytes != stored.bytes; }
};

/// Throws `UsageError` for an unknown code.
const Type& type_of(int code);
/// Zero if C has no such type.
int code_of(ElementType stored);

}  // namespace larder::c
