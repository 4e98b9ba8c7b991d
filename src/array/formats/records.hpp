#pragma once

#include <string>

#include "array/formats/literal.hpp"
#include "array/io/reader.hpp"

// Structured types as a .npy header spells them: `[('x', '<f8'), ('', '|V4'), ('v', '<f4', (3,))]`.
// What fails is a `FormatError`.
namespace larder::detail {

inline constexpr int deepest_record = 16;

/// The fields of a record follow each other without gaps. Padding is one that has no name.
struct RecordField {
  std::string name;
  std::string code{};                 ///< Such as `<f8`; empty if it is a record itself...
  std::vector<RecordField> fields{};  ///< ...of these.
  std::vector<std::size_t> shape{};
};
using RecordType = std::vector<RecordField>;

/// The first follows the opening bracket.
RecordType read_record(Literal& text, int depth = 0);
/// Empty for text that is no list, such as that of a plain type.
RecordType parse_record(std::string_view text);
std::string record_text(const RecordType& record);

/// At most 1 GiB.
std::size_t bytes_of_record(const RecordType& record);
std::size_t bytes_of_field(const RecordField& field);

/// One field, with dots between nested names. It must be of numbers.
Member member_of(const RecordType& record, const std::string& field);

}  // namespace larder::detail
