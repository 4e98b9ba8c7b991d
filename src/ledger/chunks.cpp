// Where the host can read a `DynamicView`, Kokkos allocates its chunks with no label. But it lists
// them in a table that has one, whose last two words are their number and the View's extent.

#include <algorithm>

#include "core/system/system.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t word = sizeof(void*);

struct Chunk {
  Entry* entry = nullptr;  ///< Alive for sure only once a table is known to list it.
  const void* address = nullptr;
};

// The newest first, back to the last allocation that has a label.
std::vector<Chunk> unlabelled_in(Shard& shard, Where& where) {
  std::vector<Chunk> chunks;
  const std::scoped_lock lock(shard.lock);
  for (Entry* entry = shard.live; entry != nullptr && entry->label.empty(); entry = entry->next) {
    if (chunks.empty()) where = entry->where;
    chunks.push_back({entry, entry->address});
  }
  return chunks;
}

// How many of the chunks `entry` lists last. It may be any allocation, and be in use.
std::size_t count_listed(const Entry& entry, const std::vector<Chunk>& chunks) {
  if (entry.label.empty() || entry.bytes % word != 0 || entry.bytes < 3 * word) return 0;
  const std::size_t slots = entry.bytes / word - 2;
  // Kokkos's header takes 128 bytes, or 256 on AMD.
  for (const std::size_t header : {128, 256}) {
    const std::byte* const table = static_cast<const std::byte*>(entry.address) +
                                   (entry.provenance == Provenance::stock ? header : 0);
    std::size_t count = 0;
    if (!try_to_read(&count, table + slots * word, word) || count > slots) continue;
    std::vector<const void*> listed(std::min(count, chunks.size()));
    if (!try_to_read(static_cast<void*>(listed.data()), table + (count - listed.size()) * word,
                     listed.size() * word))
      continue;
    const auto differs = std::mismatch(
        listed.rbegin(), listed.rend(), chunks.begin(),
        [](const void* address, const Chunk& chunk) { return address == chunk.address; });
    if (differs.first != listed.rbegin())
      return static_cast<std::size_t>(differs.first - listed.rbegin());
  }
  return 0;
}

// So the next search for this table does not pass all its chunks.
void move_to_front(Shard& shard, Entry& entry) {
  if (entry.previous == nullptr) return;
  entry.previous->next = entry.next;
  if (entry.next != nullptr) entry.next->previous = entry.previous;
  entry.previous = nullptr;
  entry.next = std::exchange(shard.live, &entry);
  entry.next->previous = &entry;
}

// Leaves only the chunks that are the table's.
std::string label_of_table(LedgerState& state, std::vector<Chunk>& chunks, Where where) {
  const std::scoped_lock lock(state.mutex);
  const Drained drained(state);
  for (Shard& shard : state.shards) {
    for (Entry* entry = shard.live; entry != nullptr; entry = entry->next) {
      const bool is_a_view =
          entry->provenance == Provenance::stock || entry->provenance == Provenance::pooled;
      const std::size_t listed =
          is_a_view && entry->where == where ? count_listed(*entry, chunks) : 0;
      if (listed == 0) continue;
      chunks.resize(listed);
      move_to_front(shard, *entry);
      return entry->label;
    }
  }
  chunks.clear();
  return {};
}

}  // namespace

void note_fence(std::string_view name) noexcept {
  if (!name.starts_with("DynamicView::resize_serial")) return;
  LedgerState& state = ledger_state_unchecked();
  Shard* const own = state.shard_of_slot[thread_slot()].load();
  if (own == nullptr) return;
  try {
    Where where = Where::host;
    std::vector<Chunk> chunks = unlabelled_in(*own, where);
    if (chunks.empty()) return;
    const std::string label = label_of_table(state, chunks, where);
    for (const Chunk& chunk : chunks) relabel_entry(*chunk.entry, label);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): they count, with no label.
  }
}

}  // namespace larder::detail
