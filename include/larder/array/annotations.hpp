#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace larder {

/// A fact about an array, such as its units: a number, text, a list of either, or any JSON.
class Attribute {
 public:
  struct Json {
    std::string text;
    bool operator==(const Json&) const = default;
  };
  /// A `float` is kept in Zarr, and so comes back, as a `double`.
  using Value =
      std::variant<bool, std::int64_t, std::uint64_t, float, double, std::string,
                   std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>, Json>;

  // NOLINTBEGIN(google-explicit-constructor)
  Attribute(bool flag) : value_(flag) {}
  template <std::integral Integer>
  Attribute(Integer whole) : value_(static_cast<std::int64_t>(whole)) {
    if (std::unsigned_integral<Integer> && static_cast<std::int64_t>(whole) < 0)
      value_ = static_cast<std::uint64_t>(whole);
  }
  Attribute(float real) : value_(real) {}
  Attribute(double real) : value_(real) {}
  Attribute(const char* words) : value_(std::string(words)) {}
  Attribute(std::string_view words) : value_(std::string(words)) {}
  Attribute(std::string words) : value_(std::move(words)) {}
  Attribute(std::vector<std::int64_t> list) : value_(std::move(list)) {}
  Attribute(std::vector<double> list) : value_(std::move(list)) {}
  Attribute(std::vector<std::string> list) : value_(std::move(list)) {}
  Attribute(Json json) : value_(std::move(json)) {}
  // NOLINTEND(google-explicit-constructor)

  const Value& value() const { return value_; }

  /// These throw `UsageError` if it is something else. One number is also a list of one.
  double number() const;
  std::vector<double> numbers() const;
  const std::string& text() const;

  bool operator==(const Attribute&) const = default;

 private:
  Value value_;
};

using Attributes = std::map<std::string, Attribute>;

/// What an array says of itself, besides its type and shape.
struct Annotations {
  Attributes attributes{};
  /// None, or one for each axis, of which any may be empty.
  std::vector<std::string> dimension_names{};
  /// The `element_name` of a struct.
  std::string element_name{};
  /// What NumPy makes of opaque elements, as a .npy header spells it, such as
  /// `[('mass', '<f8'), ('id', '<i4')]`. Empty if that is not known.
  std::string numpy_dtype{};

  bool operator==(const Annotations&) const = default;
};

/// Specialise it to name a struct. An array that is stored with a name opens, and is restored, only
/// as a type of that name:
///
///     template <> inline constexpr std::string_view larder::element_name<Particle> = "particle";
template <class T>
inline constexpr std::string_view element_name{};

}  // namespace larder
