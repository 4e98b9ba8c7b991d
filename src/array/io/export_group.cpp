// Converting all the arrays of a file, with its groups and their attributes.

#include <larder/core/error.hpp>

#include "array/io/decoding.hpp"
#include "array/io/export_zarr.hpp"
#include "array/zarr/zarr_groups.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

namespace fs = std::filesystem;

class GroupWriter {
 public:
  GroupWriter(const fs::path& source, std::string_view within, bool decode,
              const ExportOptions& options)
      : source_(source), decode_(decode), options_(options) {
    while (within.starts_with('/')) within.remove_prefix(1);
    prefix_ = within.empty() || within.ends_with('/') ? std::string(within) : concat(within, '/');
    naming_file(source, [&] {
      file_ = open_array_file(source);
      names_ = file_->names();
      std::erase_if(names_, [&](const std::string& name) { return !name.starts_with(prefix_); });
      std::ranges::sort(names_);
      for (auto& [name, attributes] : file_->groups()) {
        const std::string path = name.empty() ? "" : name + '/';
        if (path.starts_with(prefix_))
          groups_[name.substr(std::min(prefix_.size(), name.size()))] = std::move(attributes);
      }
      if (names_.empty() && groups_.empty())
        throw FormatError(within.empty() ? "it holds no array"
                                         : "it has no group " + quote(within));
    });
    for (const std::string& name : names_) {
      for (fs::path up = target_name(name); !up.empty();) groups_[up = up.parent_path()];
    }
  }

  ZarrContent::Finish write(const Place& place, int version, const fs::path& scratch) {
    for (const auto& [name, attributes] : groups_) {
      const bool is_array = std::ranges::binary_search(names_, prefix_ + name);
      if (!name.empty() && !is_array)
        write_group(*place.home, folder_in(place, name), attributes, version);
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Place target{place.home, folder_in(place, target_name(names_[i]))};
      naming_file(source_, [&] { write_one(i, target, version, scratch); });
    }
    if (!options_.page_shape.empty() && !has_used_pages_) {
      throw UsageError(
          concat("no array has the ", options_.page_shape.size(), " axes of the page shape"));
    }
    place.home->flush();
    return [this, place, version] {
      write_group(*place.home, place.folder, groups_[""], version);
      consolidate({place, version});
    };
  }

  GroupExport result;

 private:
  static std::string folder_in(const Place& place, const std::string& name) {
    return join(place.folder, folder_of(name));
  }

  std::string target_name(const std::string& name) const {
    if (name.empty()) return (source_.has_filename() ? source_ : source_.parent_path()).stem();
    std::string plain = name.substr(prefix_.size());
    const std::size_t last = plain.rfind('/') + 1;
    if (plain.compare(last, netcdf_prefix.size(), netcdf_prefix) == 0)
      plain.erase(last, netcdf_prefix.size());
    return plain;
  }

  bool write_other(const std::string& name, const Place& target, int version) const {
    if (const std::optional<TextArray> text = file_->read_text(name)) {
      write_text_array(*target.home, target.folder, *text, version);
      return true;
    }
    return file_->home() != nullptr &&
           copy_foreign_array(*file_->home(), name, *target.home, target.folder, version);
  }

  void write_one(std::size_t number, const Place& target, int version, const fs::path& scratch) {
    const std::string& name = names_[number];
    std::shared_ptr<Reader> reader;
    try {
      if (write_other(name, target, version))
        return result.written.push_back({target_name(name), std::nullopt});
      reader = file_->open(name, "", Reading::once_by_units);
      if (!reader) throw FormatError("it is a link that leads nowhere");
      if (decode_) reader = make_decoding_reader(std::move(reader));
    } catch (const FormatError& error) {
      result.left_out[name] = error.what();
      return;
    }
    ExportOptions options = options_;
    const std::size_t rank = reader->info().shape.size();
    if (options.page_shape.size() != rank) options.page_shape.clear();
    if (options.shard_shape.size() != rank) options.shard_shape.clear();
    has_used_pages_ |= !options.page_shape.empty();
    options.copying.progress = [&](double done) {
      if (!options_.copying.progress) return;
      options_.copying.progress((static_cast<double>(number) + done) /
                                static_cast<double>(names_.size()));
    };
    if (!write_array(*reader, target, version, scratch, name, options)
             ->finish(ZarrArray::Groups::leave))
      throw FormatError("two of its arrays are named " + quote(target_name(name)));
    result.written.push_back({target_name(name), reader->info()});
  }

  const fs::path& source_;
  bool decode_;
  const ExportOptions& options_;
  std::string prefix_;
  std::unique_ptr<ArrayFile> file_;
  std::vector<std::string> names_;
  std::map<std::string, Attributes> groups_;
  bool has_used_pages_ = false;
};

}  // namespace

GroupExport export_group(const fs::path& source, const std::string& within, bool decode,
                         const fs::path& given, const ExportOptions& options) {
  refuse_passwords(given.native());
  const fs::path path = given.has_filename() ? given : given.parent_path();
  if (!is_zarr_target(path)) {
    throw UsageError(
        concat("cannot write ", quote(path.native()), ": the name of a group must end in .zarr"));
  }
  GroupWriter writer(source, within, decode, options);
  export_zarr({true, std::bind_front(&GroupWriter::write, &writer)}, path, options.overwrite);
  return std::move(writer.result);
}

}  // namespace larder::detail
