#include "cli/arrays/contents.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::cli {
namespace {

// Every folder that a store has written in has a lock; one without metadata holds plain blobs.
void find_blob_tags(const std::shared_ptr<detail::Home>& home, const std::string& folder,
                    const std::string& tag, std::vector<Content>& all) {
  using namespace detail;
  if (std::ranges::count(all, tag, &Content::name) != 0) return;
  for (const auto& [name, is_folder] : home->list(folder)) {
    if (!is_folder) continue;
    if (name == private_name && !folder.empty() && is_occupied(*home, folder)) {
      all.push_back(
          {.name = tag, .kind = Content::Kind::blobs, .blobs = make_blob_backing(home, tag)});
    } else if (!name.starts_with('.')) {
      find_blob_tags(home, join(folder, name),
                     (folder.empty() ? "" : tag + '/') + unescape_name(name), all);
    }
  }
}

}  // namespace

Contents find_contents(const Arguments& arguments, detail::Reading reading) {
  std::string path = arguments.operands().front();
  std::error_code ignored;
  if (path.starts_with("dir:") && !std::filesystem::exists(path, ignored)) path.erase(0, 4);
  Contents contents;
  contents.home = detail::home_at(path);
  std::unique_ptr<detail::ArrayFile> file;
  if (!contents.home) contents.file_bytes = detail::open_object(path)->size();
  detail::naming_file(path, [&] {
    file = contents.home ? make_zarr_file(contents.home) : detail::open_array_file(path);
    for (const std::string& name : file->names()) contents.all.push_back({name});
  });
  if (contents.home) find_blob_tags(contents.home, "", "", contents.all);
  if (contents.home && contents.all.empty() &&
      !contents.home->has(std::string(detail::metadata_name)) && !contents.home->list("").empty()) {
    throw FormatError(detail::quote(path) + " is not a store: no Zarr array or blob is in it");
  }
  std::ranges::sort(contents.all, {}, &Content::name);

  const std::span wanted = std::span(arguments.operands()).subspan(1);
  const auto is_under = [](const Content& content, const std::string& name) {
    return (content.name + '/').starts_with(name.ends_with('/') ? name : name + '/');
  };
  for (const std::string& name : wanted) {
    if (std::ranges::any_of(contents.all,
                            [&](const Content& each) { return is_under(each, name); }))
      continue;
    throw Error(detail::concat("there is no ", detail::quote(name), " in ", detail::quote(path)));
  }
  std::erase_if(contents.all, [&](const Content& each) {
    return !wanted.empty() && std::ranges::none_of(wanted, [&](const std::string& name) {
      return is_under(each, name);
    });
  });

  for (Content& content : contents.all) {
    try {
      if (!contents.home) {
        detail::naming_file(path, [&] { content.file = file->open(content.name, "", reading); });
        if (!content.file) content.problem = "it is a link that leads nowhere";
      } else if (content.kind == Content::Kind::array) {
        content.zarr = detail::open_listed_array(contents.home, content.name);
        if (!content.zarr) content.problem = "it has just been removed";
      }
    } catch (const Error& error) {
      content.problem = error.what();
    }
  }
  return contents;
}

std::string shown_name(const Content& content) {
  return content.name.empty() ? "." : detail::printable(content.name);
}

std::string shown_shape(const Axes& shape) {
  return shape.empty() ? "scalar" : detail::format_extents(shape);
}

}  // namespace larder::cli
