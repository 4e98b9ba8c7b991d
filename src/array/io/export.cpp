#include "array/io/export.hpp"

#include <fcntl.h>

#include <cstdio>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/npy.hpp"
#include "array/io/export_zarr.hpp"
#include "core/system/workers.hpp"
#include "core/text.hpp"
#include "store/home/file_system.hpp"
#include "store/home/keys.hpp"
#include "store/home/s3_module.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t best_compression = 1000;

// Runs `work` on each piece, on as many threads as keep the source and the target busy.
void export_pieces(std::size_t pieces, std::size_t threads, const ExportOptions& options,
                   const std::function<void(std::size_t)>& work) {
  with_progress(pieces, work, options.parallel ? threads : 1, options.progress);
}

// A source's chunks may be larger than is wise to hold.
Axes piece_shape(const Reader& from, std::size_t bytes) {
  const ArrayInfo& info = from.info();
  const Axes piece = grow_block(info.shape, from.unit(), info.type.bytes, bytes);
  return piece.product() * info.type.bytes <= largest_page
             ? piece
             : grow_block(info.shape, Axes::all(piece.size(), 1), info.type.bytes, bytes);
}

void export_npy(const Reader& from, const std::filesystem::path& path,
                const ExportOptions& options) {
  const ArrayInfo& info = from.info();
  const Grid blocks(info.shape, piece_shape(from, 2 * MiB), c_order(info.shape.size()),
                    info.type.bytes);
  const StridedBox stored = StridedBox::dense(blocks.whole(), blocks.order(), info.type.bytes);
  Replacement out(path);
  const std::string header = npy_header(info);
  out.file().write(0, bytes_of(header));
  export_pieces(blocks.page_count(), threads_for(blocks.page_bytes(), from.requests_at_once()),
                options, [&](std::size_t block) {
                  const StridedBox layout = blocks.strided_box_of(block);
                  Bytes bytes(layout.bytes());
                  from.read({layout, bytes.data()});
                  std::size_t done = 0;
                  for (const Run run : stored.runs_of(layout.section)) {
                    out.file().write(header.size() + run.begin,
                                     ByteView(bytes).subspan(done, run.size()));
                    done += run.size();
                  }
                });
  out.commit(options.overwrite);
}

// The folder under a hidden name in which an array is made. Whatever has that name in the end goes.
struct DraftFolder {
  ~DraftFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::filesystem::path path;
};

// Where the file system cannot exchange two names, the old array steps aside for a moment.
void put_in_place(const std::filesystem::path& draft, const std::filesystem::path& target,
                  bool replaces) {
  FileSystem files;
  if (!replaces) {
    files.rename(draft, target);
  } else if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) != 0) {
    // Not a draft's name, since a kill here leaves it the only copy.
    const std::filesystem::path aside = draft_beside(target).replace_extension(".old");
    files.rename(target, aside);
    files.rename(draft, target);
    files.rename(aside, draft);
  }
  files.sync(target.parent_path());
}

void export_zarr(const Reader& from, const std::filesystem::path& path,
                 const ExportOptions& options) {
  const bool replaces = std::filesystem::exists(path);
  if (replaces && !is_zarr_array(*make_dir_home(path))) refuse_to_replace(path);
  const std::filesystem::path target =
      replaces ? std::filesystem::canonical(path) : std::filesystem::absolute(path);
  const DraftFolder draft{draft_beside(target)};
  {
    const ZarrArray array(make_dir_home(draft.path), "", metadata_for(from, path, options));
    write_chunks(from, array, options);
    array.finish(ZarrArray::Groups::leave);
  }
  put_in_place(draft.path, target, replaces);
}

}  // namespace

bool is_zarr_array(Home& home) {
  try {
    return list_zarr_arrays(home) == std::vector<std::string>{""};
  } catch (const FormatError&) {
    return false;
  }
}

ZarrMetadata metadata_for(const Reader& from, const std::string& name,
                          const ExportOptions& options) {
  const ArrayInfo& info = from.info();
  const std::size_t rank = info.shape.size();
  const Axes page = options.page_shape.empty()
                        ? piece_shape(from, MiB)
                        : checked_extents(options.page_shape, rank, "the page shape");
  ArraySpec spec{info.type, Grid(info.shape, page, c_order(rank), info.type.bytes),
                 from.fill_value(), options.compression};
  spec.shard_shape = checked_shard_shape(options.shard_shape, spec.grid, name);
  return make_zarr_metadata(spec);
}

void write_chunks(const Reader& from, const ZarrArray& to, const ExportOptions& options) {
  const std::size_t requests = std::max(from.requests_at_once(), to.home()->requests_at_once());
  export_pieces(to.object_count(), threads_for(2 * to.object_bytes(), requests), options,
                [&](std::size_t object) { to.write_from(to.first_page_of(object), from); });
}

void refuse_to_replace(const std::string& name) {
  throw UsageError(concat("cannot replace ", quote(name), ": it is not a single Zarr array"));
}

Axes checked_shard_shape(const std::vector<std::size_t>& shard, const Grid& grid,
                         const std::string& name) {
  if (shard.empty()) return {};
  const std::string subject = "the shard_shape of " + quote(name);
  Axes shape = checked_extents(shard, grid.rank(), subject);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t page = grid.page_shape()[axis];
    // Beyond the array's edge, the exact extent makes no difference.
    if (shape[axis] >= grid.shape()[axis])
      shape[axis] = std::max<std::size_t>(grid.counts()[axis], 1) * page;
    if (shape[axis] % page == 0) continue;
    throw UsageError(concat(subject, ", ", format_extents(shard),
                            ", must be a whole number of its pages of ",
                            format_extents(grid.page_shape())));
  }
  return shape;
}

void export_array(const Reader& from, const std::filesystem::path& given,
                  const ExportOptions& options) {
  refuse_passwords(given.native());
  const std::filesystem::path path = given.has_filename() ? given : given.parent_path();
  const std::string ending = lowercase(path.extension().native());
  const std::string opening = concat("cannot write ", quote(path.native()), ": ");
  if (is_s3_url(path.native())) {
    const S3Address address = S3Address::parse(path.native());
    if (ending != ".zarr" || address.key.empty())
      throw UsageError(opening + "in S3, the name must end in .zarr");
    return export_to_s3(from, address, options);
  }
  if (ending != ".npy" && ending != ".zarr")
    throw UsageError(opening + "the name must end in .npy or .zarr");
  std::error_code error;
  if (!options.overwrite && std::filesystem::exists(std::filesystem::symlink_status(path, error))) {
    throw UsageError(opening + "it exists already");
  }
  if (ending == ".npy" && (options.compression != Compression::none ||
                           !options.page_shape.empty() || !options.shard_shape.empty())) {
    throw UsageError(opening + "pages, shards and compression are for a .zarr target");
  }
  // First, as dead drafts may be what fills the disk.
  remove_dead_drafts(std::filesystem::weakly_canonical(path, error).parent_path());
  const std::size_t bytes = Axes(from.info().shape).product() * from.info().type.bytes;
  const std::uintmax_t room =
      std::filesystem::space(std::filesystem::absolute(path).parent_path(), error).available;
  if (error) throw StoreError(opening + error.message());
  if (bytes / (options.compression == Compression::none ? 1 : best_compression) > room) {
    throw StoreError(concat(opening, "the array takes ", format_size(bytes),
                            ", over the limit of the ", format_size(room), " that are free there"));
  }
  ending == ".npy" ? export_npy(from, path, options) : export_zarr(from, path, options);
}

}  // namespace larder::detail
