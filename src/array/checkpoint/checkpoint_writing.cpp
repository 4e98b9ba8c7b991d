// Writing a checkpoint. Rank 0 makes its folder, each rank fills in its part, and rank 0 then
// writes the manifest that makes it exist.

#include <cstring>
#include <set>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "array/checkpoint/checkpoint.hpp"
#include "array/checkpoint/history.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"
#include "store/home/lock_trial.hpp"

namespace larder::detail {
namespace {

void remove_checkpoint(Home& home, const std::string& folder) {
  home.put_new(join(folder, unfinished_name), {});
  home.flush();
  home.remove(join(folder, metadata_name));
  home.remove(join(folder, ".zgroup"));
  home.flush();
  for (const auto& [name, is_folder] : home.list(folder)) {
    if (is_folder) remove_array_folder(home, join(folder, name));
  }
  remove_array_folder(home, folder);
}

void remove_leftovers(Home& home, const std::string& folder) {
  for (const auto& [name, is_folder] : home.list(folder)) {
    const std::string step = join(folder, name);
    if (!is_folder || !name.starts_with(step_prefix) || !home.has(join(step, unfinished_name)))
      continue;
    if (is_zarr_node(home, step)) {
      home.remove(join(step, unfinished_name));
    } else {
      remove_checkpoint(home, step);
    }
  }
}

bool has_same_chunks(const ZarrArray& last, const std::vector<ZarrArray::Write>& writes) {
  Bytes before;
  try {
    return std::ranges::all_of(writes, [&](const ZarrArray::Write& write) {
      before.resize(write.bytes.size());
      return last.read(write.page, {last.grid().strided_box_of(write.page), before.data()}) &&
             std::memcmp(before.data(), write.bytes.data(), before.size()) == 0;
    });
  } catch (const Error&) {
    return false;
  }
}

// An object whose pages are the same becomes a link to the last checkpoint's.
void copy_pages(const FieldValues& from, const Section& box, const ZarrArray& to,
                const std::string& last_folder) {
  std::shared_ptr<ZarrArray> last;
  try {
    if (!last_folder.empty()) last = ZarrArray::open(to.home(), last_folder);
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): then nothing is shared.
  }
  if (last && !last->metadata().packs_like(to.metadata())) last.reset();
  std::set<std::size_t> unique;
  for (const std::size_t stored : from.pages_in_use()) {
    for (const std::size_t page : to.grid().pages_of(from.spec.value().grid.part_on(stored, box)))
      unique.insert(to.group_of(page).front());
  }
  const std::vector<std::size_t> firsts(unique.begin(), unique.end());
  const auto save = [&](std::size_t i) {
    const ZarrArray::Pages pages = to.pages_from(firsts[i], *from.reader);
    const bool is_linked = last && has_same_chunks(*last, pages.writes) &&
                           to.home()->copy(last->key_of(firsts[i]), to.key_of(firsts[i]));
    if (!is_linked) to.write(pages.writes);
  };
  in_parallel(firsts.size(), save, to.threads(2 * to.object_bytes()));
}

// The result is unfinished.
std::unique_ptr<ZarrArray> save_field(const FieldSource& field, const std::shared_ptr<Home>& home,
                                      const std::string& folder, const std::string& last_folder) {
  const std::string escaped = escape_name(field.name);
  const FieldValues from = field.open();
  ArraySpec spec = from.spec.value();
  const Section box = field.part ? field.part->box : spec.grid.whole();
  const int version = version_among(groups_above({home, folder}));
  const bool is_linkable = from.home != nullptr && from.home->home() == home &&
                           from.home->is_finished() && from.home->metadata().version == version;
  if (field.part) {
    // No two ranks then write one object.
    spec.grid = field.part->pages.clipped();
    spec.shard_shape = {};
  }
  auto to =
      std::make_unique<ZarrArray>(home, join(folder, escaped),
                                  is_linkable ? annotated(from.home->metadata(), spec.annotations)
                                              : make_zarr_metadata(spec, version));
  if (is_linkable) {
    from.home->share_with(*to, box);
  } else {
    copy_pages(from, box, *to, last_folder.empty() ? "" : join(last_folder, escaped));
  }
  home->flush();
  return to;
}

}  // namespace

// A checkpoint's folder, which is removed unless it is committed.
class CheckpointWriter::Draft {
 public:
  Draft(Tiers& tiers, const std::string& name, std::int64_t step)
      : home_(*home_for_checkpoints(tiers)), manifest_{step, 1, {}} {
    earlier_ = CheckpointHistory::recall(tiers, name);
    if (!earlier_) {
      remove_leftovers(home_, folder_of(name));
      earlier_.emplace(tiers, name);
    }
    if (const auto* const latest = earlier_->latest()) manifest_.sequence = latest->sequence + 1;
    folder_ = join(folder_of(name), concat(step_prefix, step));
    if (!is_empty(home_, folder_)) folder_ += concat('.', manifest_.sequence);
    const std::vector<ZarrGroup> above = groups_above({tiers.home(), folder_});
    abandon_consolidated(above);
    version_ = version_among(above);
    make_zarr_groups(home_, folder_, version_);
    if (!home_.put_new(join(folder_, unfinished_name), {})) throw_name_taken(folder_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    try {
      if (!is_kept_) remove_checkpoint(home_, folder_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next one removes it.
    }
  }

  const std::string& folder() const { return folder_; }
  std::string last_folder() const { return earlier_->latest() ? earlier_->latest()->folder : ""; }
  void note(const std::string& field, Manifest::Field saved) {
    manifest_.fields[escape_name(field)] = saved;
  }

  void abandon() { is_kept_ = true; }

  void commit(std::size_t keep) {
    const std::string text = manifest_text(manifest_, version_);
    if (!home_.put_new(join(folder_, version_ == 2 ? ".zattrs" : metadata_name), {bytes_of(text)}))
      throw_name_taken(folder_);
    home_.flush();
    if (version_ == 2) {
      home_.put_new(join(folder_, ".zgroup"), {bytes_of(version2_group)});
      home_.flush();
    }
    is_kept_ = true;
    try {
      home_.remove(join(folder_, unfinished_name));
      for (const std::string& older :
           earlier_->add({manifest_.sequence, folder_, manifest_.step}, keep))
        remove_checkpoint(home_, older);
      CheckpointHistory::remember(home_, std::move(*earlier_));
    } catch (const Error& error) {
      say(concat("the checkpoint ", quote(folder_),
                 " is saved, but an older one is left: ", error.what()));
    }
  }

 private:
  Home& home_;
  Manifest manifest_;
  std::optional<CheckpointHistory> earlier_;
  std::string folder_;
  int version_ = 3;
  bool is_kept_ = false;
};

FieldValues::FieldValues(std::shared_ptr<Array> array)
    : spec(array->spec()),
      home(array->home()),
      reader(make_array_reader(*array)),
      pages_in_use([&kept = *array] { return kept.pages_in_use(); }) {
  spec->annotations = array->annotations();
  owner = std::move(array);
}

CheckpointWriter::CheckpointWriter(Tiers& tiers, std::string name, std::int64_t step,
                                   std::vector<FieldSource> fields, std::size_t keep)
    : tiers_(tiers), name_(std::move(name)), step_(step), fields_(std::move(fields)), keep_(keep) {
  home_for_checkpoints(tiers);
  if (keep == 0) throw UsageError("a checkpoint must keep at least one step");
  if (Array::exists(tiers, name_))
    throw UsageError(quote(name_) + " is an array; give the checkpoint another name");
  Manifest manifest{step, 1, {}};
  for (const FieldSource& field : fields_) {
    if (manifest.fields.emplace(escape_name(field.name), Manifest::Field()).second) continue;
    throw UsageError(
        concat("the checkpoint ", quote(name_), " has two fields named ", quote(field.name)));
  }
  manifest_text(manifest);  // It refuses a name before anything is written.
}

CheckpointWriter::~CheckpointWriter() = default;

void CheckpointWriter::begin(Ranks& ranks) {
  const std::string purpose = "the checkpoint " + quote(name_);
  Home& home = *tiers_.home();
  ranks.together(purpose, [&] {
    if (ranks.is_first()) draft_ = std::make_unique<Draft>(tiers_, name_, step_);
    home.flush();
  });
  try_locks_together(ranks, purpose, home);
  folder_ = ranks.broadcast(purpose, draft_ ? draft_->folder() : "", 0);
  last_folder_ = ranks.broadcast(purpose, draft_ ? draft_->last_folder() : "", 0);
  ranks.together(purpose, [&] {
    if (!draft_ && !home.has(join(folder_, unfinished_name)))
      throw UsageError("it does not see what rank 0 has begun; every rank needs the same home");
  });
}

void CheckpointWriter::save_fields() {
  for (const FieldSource& field : fields_)
    saved_.push_back(draft_ || field.part ? save_field(field, tiers_.home(), folder_, last_folder_)
                                          : nullptr);
}

void CheckpointWriter::commit(Ranks& ranks) {
  const std::string purpose = "the checkpoint " + quote(name_);
  std::vector<std::uint64_t> generations;
  generations.reserve(fields_.size());
  for (const FieldSource& field : fields_)
    generations.push_back(ranks.least(purpose, field.generation));
  ranks.together(purpose, [&] {
    if (!draft_) return;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (!saved_[i]->finish(ZarrArray::Groups::leave)) throw_name_taken(saved_[i]->folder());
      draft_->note(fields_[i].name, {generations[i], saved_[i]->stored().size()});
    }
    draft_->commit(keep_);
  });
}

void CheckpointWriter::abandon() noexcept {
  if (draft_) draft_->abandon();
}

void write_checkpoint(Ranks& ranks, Tiers& tiers, const std::string& name, std::int64_t step,
                      const std::vector<FieldSource>& fields, std::size_t keep) {
  const std::string purpose = "the checkpoint " + quote(name);
  std::optional<CheckpointWriter> writer;
  ranks.together(purpose, [&] { writer.emplace(tiers, name, step, fields, keep); });
  writer.value().begin(ranks);
  ranks.together(purpose, [&] { writer->save_fields(); });
  writer.value().commit(ranks);
}

}  // namespace larder::detail
