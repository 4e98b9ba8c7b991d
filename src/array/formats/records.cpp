#include "array/formats/records.hpp"

#include <map>

#include <larder/core/size.hpp>

#include "array/formats/array_file.hpp"
#include "array/formats/dtype.hpp"

namespace larder::detail {
namespace {

// Those that are not numbers have no value.
using MembersByName = std::map<std::string, std::optional<Member>>;

// Only the size matters of text and times, which lie between the fields that can be read.
std::size_t size_of_code(std::string_view code) {
  const std::size_t letter = code.find_first_not_of("<>|=");
  std::size_t count = 0;
  if (letter == std::string_view::npos || code[letter] == 'O')
    throw FormatError("its records hold Python objects; save the fields that you need alone");
  std::from_chars(code.data() + letter + 1, code.data() + code.size(), count);
  return std::min(count, GiB) * (code[letter] == 'U' ? 4 : 1);
}

void list_members(const RecordType& record, const std::string& prefix, std::size_t offset,
                  bool is_in_array, MembersByName& members) {
  for (const RecordField& field : record) {
    const std::string path = prefix + field.name;
    if (!field.name.empty() && field.code.empty()) {
      list_members(field.fields, path + '.', offset, is_in_array || !field.shape.empty(), members);
    } else if (!field.name.empty()) {
      std::optional<Member>& member = members[path];
      if (!is_in_array && field.code.find_first_of("biufc") <= 1) {
        const Dtype dtype = parse_dtype(field.code);
        member = Member{dtype.type, offset, field.shape, dtype.swap_bytes};
      }
    }
    offset += bytes_of_field(field);
  }
}

// `Literal` keeps a string's escapes as they are, so it needs only marks that it does not hold.
std::string string_literal(const std::string& text) {
  const char mark = text.find('\'') == std::string::npos ? '\'' : '"';
  const auto is_unfit = [&](unsigned char each) { return each == mark || each < ' '; };
  if (std::ranges::any_of(text, is_unfit))
    throw FormatError(concat("its field ", quote(text), " has a name that cannot be kept"));
  return concat(mark, text, mark);
}

}  // namespace

RecordType read_record(Literal& text, int depth) {
  if (depth == deepest_record) throw FormatError("its records are nested too deep");
  RecordType record;
  text.list("]", [&] {
    RecordField field;
    text.expect("(");
    const bool has_title = text.skip("(");
    field.name = text.string();
    if (has_title) text.list(")", [&] { field.name = (text.skip(","), text.string()); });
    text.expect(",");
    if (text.skip("[")) {
      field.fields = read_record(text, depth + 1);
    } else {
      field.code = text.string();
      size_of_code(field.code);
    }
    if (text.skip(",")) field.shape = text.shape();
    text.expect(")");
    record.push_back(std::move(field));
  });
  return record;
}

RecordType parse_record(std::string_view text) {
  Literal literal(text);
  return literal.skip("[") ? read_record(literal) : RecordType();
}

std::string record_text(const RecordType& record) {
  std::string text = "[";
  for (const RecordField& field : record) {
    text += concat(text.size() > 1 ? ", (" : "(", string_literal(field.name), ", ",
                   field.code.empty() ? record_text(field.fields) : string_literal(field.code),
                   field.shape.empty() ? "" : ", " + shape_literal(field.shape), ')');
  }
  return text + ']';
}

std::size_t bytes_of_field(const RecordField& field) {
  const std::size_t each =
      field.code.empty() ? bytes_of_record(field.fields) : size_of_code(field.code);
  check_readable({{ElementType::Kind::opaque, std::max<std::size_t>(each, 1)}, field.shape});
  return each * Axes(field.shape).product();
}

std::size_t bytes_of_record(const RecordType& record) {
  std::size_t bytes = 0;
  for (const RecordField& field : record) {
    bytes += bytes_of_field(field);
    if (bytes > GiB) throw FormatError("its records are over the limit of 1 GiB");
  }
  return bytes;
}

Member member_of(const RecordType& record, const std::string& field) {
  MembersByName members;
  list_members(record, "", 0, false, members);
  const auto member = members.find(field);
  if (member == members.end()) {
    std::vector<std::string> names;
    names.reserve(members.size());
    for (const auto& each : members) names.push_back(each.first);
    throw_no_field(field, names);
  }
  if (!member->second) throw FormatError(concat("its field ", quote(field), " is not numbers"));
  return *member->second;
}

}  // namespace larder::detail
