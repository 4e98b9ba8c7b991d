#pragma once

#include <functional>
#include <optional>

#include <larder/array/annotations.hpp>
#include <larder/array/section.hpp>

namespace larder::detail {

/// Changes annotations in place. It may be called more than once.
using Annotator = std::function<void(Annotations&)>;

/// A name for every axis. One that was not given has its axis and extent in it, as `dim0_37` does,
/// so that no two arrays use it for different lengths.
std::vector<std::string> dimension_names_of(const Annotations& annotations, const Axes& shape);
/// Empties the names that `dimension_names_of` would supply, and drops a list that has no other.
void forget_default_names(Annotations& annotations, const Axes& shape);

/// These throw `UsageError` for what could not be stored. Without a value, the attribute goes.
Annotator setting_attribute(const std::string& name, const std::optional<Attribute>& value);
Annotator setting_dimension_names(const std::vector<std::string>& names, const Axes& shape);

/// Empty if it is not numbers.
std::vector<double> numbers_in(const Attribute& attribute);

/// What to say if an array was stored with another name for its elements than `wanted`.
std::optional<std::string> element_mismatch(const Annotations& stored, std::string_view wanted);

/// The simplest attribute that holds some JSON. Throws `UsageError`.
Attribute attribute_from_json(std::string_view text);
std::string json_of(const Attributes& attributes);

}  // namespace larder::detail
