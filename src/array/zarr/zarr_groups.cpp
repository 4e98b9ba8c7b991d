#include "array/zarr/zarr_groups.hpp"

#include <charconv>

#include "array/zarr/zarr_array.hpp"
#include "array/zarr/zarr_attributes.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

// Null if it is absent.
Json document_at(Home& home, const std::string& folder, std::string_view file) {
  const std::string key = join(folder, file);
  const std::optional<std::string> text = read_metadata(home, key);
  try {
    return text ? parse_json(*text, quote(key)) : Json();
  } catch (const Json::exception& error) {
    throw FormatError(concat(quote(key), " is not JSON: ", cause_of(error)));
  }
}

Json member_in(const Json& object, const char* key) {
  return object.contains(key) ? object[key] : Json();
}

void put_document(Home& home, const std::string& folder, std::string_view file, const Json& json) {
  home.put_unlocked(join(folder, file), {bytes_of(metadata_text(json))});
}

// Calls `visit` with the path of each folder below, and goes into it if that returns true.
void descend(Home& home, const std::string& folder, const std::string& path,
             const std::function<bool(const std::string&)>& visit) {
  if (static_cast<std::size_t>(std::ranges::count(path, '/')) == deepest_group) return;
  for (const auto& [name, is_folder] : home.list(join(folder, path))) {
    if (is_folder && !name.starts_with('.') && visit(join(path, name)))
      descend(home, folder, join(path, name), visit);
  }
}

Json extension_of(const std::string& name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

// Null unless it is text or times.
Json foreign_type(const std::string& code, const Json& filters) {
  if (code.size() < 2) return {};
  std::size_t count = 0;
  std::from_chars(code.data() + 2, code.data() + code.size(), count);
  if (code[1] == 'U') return extension_of("fixed_length_utf32", {{"length_bytes", 4 * count}});
  if (code[1] == 'S') return extension_of("null_terminated_bytes", {{"length_bytes", count}});
  if (code[1] == 'O' && !filters.empty() && member_in(filters[0], "id") == "vlen-utf8")
    return "string";
  if ((code[1] != 'M' && code[1] != 'm') || !code.ends_with(']') || code.size() < 6) return {};
  count = 1;
  const char* const end = &code.back();
  const char* const unit = std::from_chars(&code[4], end, count).ptr;
  return extension_of(code[1] == 'M' ? "numpy.datetime64" : "numpy.timedelta64",
                      {{"unit", std::string(unit, end)}, {"scale_factor", count}});
}

// The same array in the terms of version 3, or null.
Json upgraded(const Json& old, const Json& attributes) {
  Json filters = member_in(old, "filters");
  const std::string code = old.at("dtype").is_string() ? old["dtype"].get<std::string>() : "";
  const Json type = foreign_type(code, filters);
  if (type.is_null()) return {};
  Json codecs = Json::array();
  if (const std::size_t rank = old.at("shape").size(); member_in(old, "order") == "F") {
    const Axes order = fortran_order(std::min(rank, most_axes));
    codecs.push_back(
        extension_of("transpose", {{"order", std::vector(order.begin(), order.end())}}));
  }
  if (type == "string") filters.erase(0);
  codecs.push_back(type == "string"
                       ? extension_of("vlen-utf8", Json::object())
                       : extension_of("bytes", {{"endian", code[0] == '>' ? "big" : "little"}}));
  if (!filters.empty()) return {};
  if (Json compressor = member_in(old, "compressor"); !compressor.is_null()) {
    const std::string id = compressor.at("id");
    compressor.erase("id");
    codecs.push_back(extension_of("numcodecs." + id, compressor));
  }
  const bool is_time = code.ends_with(']');
  const Json fill = member_in(old, "fill_value");
  const Json separator = member_in(old, "dimension_separator");
  Json root = {
      {"zarr_format", 3},
      {"node_type", "array"},
      {"shape", old["shape"]},
      {"data_type", type},
      {"chunk_grid", extension_of("regular", {{"chunk_shape", old.at("chunks")}})},
      {"chunk_key_encoding", extension_of("v2", {{"separator", separator == "/" ? "/" : "."}})},
      {"fill_value", is_time            ? fill.is_number() ? fill : Json(INT64_MIN)
                                : fill.is_string() ? fill
                                        : Json("")},
      {"codecs", codecs}};
  write_annotations(root, read_annotations(old, attributes, {}), {});
  return root;
}

bool is_foreign(const Json& root) {
  if (root.at("zarr_format") == 2) return !upgraded(root, Json()).is_null();
  const Json& type = root.at("data_type");
  const std::string name = type.is_string() ? type : type.at("name");
  return name == "string" || name == "fixed_length_utf32" || name == "null_terminated_bytes" ||
         name.starts_with("numpy.");
}

void copy_chunks(Home& from, const std::string& source, Home& to, const std::string& target) {
  const auto copy_files = [&](const std::string& path) {
    for (const auto& [name, is_folder] : from.list(join(source, path))) {
      const auto chunk =
          !is_folder && is_chunk_name(name) ? from.open(join(source, join(path, name))) : nullptr;
      if (chunk) to.put_unlocked(join(target, join(path, name)), {chunk->read_all()});
    }
    return true;
  };
  copy_files("");
  descend(from, source, "", copy_files);
}

}  // namespace

std::map<std::string, Attributes> read_groups(Home& home) {
  std::map<std::string, Attributes> groups;
  const auto note = [&](const std::string& folder) {
    if (holds_array(home, folder)) return false;
    const Json root = document_at(home, folder, metadata_name);
    if (root.is_null() && !home.has(join(folder, ".zgroup"))) return true;
    groups[folder] = read_attributes(root.is_null() ? document_at(home, folder, ".zattrs")
                                                    : member_in(root, "attributes"));
    return true;
  };
  if (note("")) descend(home, "", "", note);
  return groups;
}

void write_group(Home& home, const std::string& folder, const Attributes& attributes, int version) {
  if (version == 2) {
    put_document(home, folder, ".zattrs", write_attributes(attributes));
    return put_document(home, folder, ".zgroup", {{"zarr_format", 2}});
  }
  put_document(
      home, folder, metadata_name,
      {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", write_attributes(attributes)}});
}

void consolidate(const ZarrGroup& group) {
  Home& home = *group.place.home;
  const std::string& top = group.place.folder;
  Json all = Json::object();
  const auto note_version2 = [&](const std::string& path) {
    for (const char* const file : {".zgroup", ".zarray", ".zattrs"}) {
      if (Json found = document_at(home, join(top, path), file); !found.is_null())
        all[join(path, file)] = std::move(found);
    }
    return all.contains(join(path, ".zgroup"));
  };
  const auto note_version3 = [&](const std::string& path) {
    Json node = document_at(home, join(top, path), metadata_name);
    if (!node.is_object()) return false;
    node.erase(consolidated_key);
    return member_in(all[path] = std::move(node), "node_type") == "group";
  };
  if (group.version == 2) {
    note_version2("");
    descend(home, top, "", note_version2);
    put_document(home, top, consolidated_name,
                 {{"zarr_consolidated_format", 1}, {"metadata", all}});
  } else {
    descend(home, top, "", note_version3);
    Json root = document_at(home, top, metadata_name);
    root[consolidated_key] = {{"kind", "inline"}, {"must_understand", false}, {"metadata", all}};
    const std::string text = metadata_text(root);
    if (text.size() <= longest_metadata)
      home.put_unlocked(join(top, metadata_name), {bytes_of(text)});
  }
  home.flush();
}

// One chunk: a count, and each text after its length.
void write_text_array(Home& home, const std::string& folder, const TextArray& array, int version) {
  Bytes chunk;
  const auto append_number = [&](std::size_t number) {
    chunk.resize(chunk.size() + 4);
    write_little_endian(std::span(chunk).last(4), number);
  };
  append_number(array.texts.size());
  for (const std::string& text : array.texts) {
    const std::string valid = Json::parse(metadata_text(text));
    append_number(valid.size());
    append(chunk, bytes_of(valid));
  }
  std::vector<std::size_t> extents = array.shape;
  std::ranges::replace(extents, 0, 1);
  std::string key = "0";
  for (std::size_t axis = 1; axis < extents.size(); ++axis) key += ".0";
  if (!array.texts.empty()) home.put_unlocked(join(folder, key), {chunk});

  Json root = {{"zarr_format", 2},      {"shape", array.shape},
               {"chunks", extents},     {"dtype", "|O"},
               {"order", "C"},          {"compressor", nullptr},
               {"fill_value", nullptr}, {"filters", Json::array({{{"id", "vlen-utf8"}}})}};
  Json attributes = write_annotations(root, array.annotations, {});
  attributes.erase("_FillValue");
  if (version == 3) return put_document(home, folder, metadata_name, upgraded(root, attributes));
  put_document(home, folder, ".zattrs", attributes);
  put_document(home, folder, ".zarray", root);
}

bool copy_foreign_array(Home& from, const std::string& source, Home& to, const std::string& target,
                        int version) {
  try {
    Json root = document_at(from, source, metadata_name);
    if (root.is_null()) root = document_at(from, source, ".zarray");
    if (root.is_null() || !is_foreign(root) || root["zarr_format"] > version) return false;
    const Json attributes = document_at(from, source, ".zattrs");
    if (root["zarr_format"] < version) root = upgraded(root, attributes);
    copy_chunks(from, source, to, target);
    if (version == 2 && !attributes.is_null()) put_document(to, target, ".zattrs", attributes);
    put_document(to, target, version == 2 ? ".zarray" : metadata_name, root);
    return true;
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace larder::detail
