#include "core/system/mapping.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include <larder/core/size.hpp>

namespace larder::detail {
namespace {

constexpr std::size_t granule = 2 * MiB;
constexpr int populate_for_reading = 22;  // MADV_POPULATE_READ, from Linux 5.14 on.

// The handler may take no lock, so the mappings are in a fixed table.
struct Guarded {
  std::atomic<bool> is_taken{false};
  std::atomic<std::uintptr_t> begin{0};
  std::atomic<std::uintptr_t> end{0};
  std::atomic<bool> is_damaged{false};
};

std::array<Guarded, 256> guarded;
struct sigaction earlier_handler;
std::size_t small_page = 0;

void on_bus_error(int signal, siginfo_t* info, void* context) {
  auto* const at = static_cast<std::byte*>(info->si_addr);
  const auto address = reinterpret_cast<std::uintptr_t>(at);
  const int code = errno;
  for (Guarded& each : guarded) {
    if (info->si_code <= 0 || address < each.begin || address >= each.end) continue;
    each.is_damaged = true;
    const bool is_mended = ::mmap(at - address % small_page, small_page, PROT_READ,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    errno = code;
    if (is_mended) return;
  }
  if ((earlier_handler.sa_flags & SA_SIGINFO) != 0)
    return earlier_handler.sa_sigaction(signal, info, context);
  if (earlier_handler.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (earlier_handler.sa_handler != SIG_DFL && earlier_handler.sa_handler != SIG_IGN)
    return earlier_handler.sa_handler(signal);
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

// A handler that the program has set since may not pass signals on.
bool is_guarding() {
  static const bool was_set = [] {
    small_page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    struct sigaction own{};
    own.sa_sigaction = on_bus_error;
    own.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return ::sigaction(SIGBUS, &own, &earlier_handler) == 0;
  }();
  struct sigaction current{};
  return was_set && ::sigaction(SIGBUS, nullptr, &current) == 0 &&
         current.sa_sigaction == on_bus_error;
}

}  // namespace

std::unique_ptr<Mapping> Mapping::of(const File& file) {
  const std::size_t size = file.size();
  if (size == 0 || !is_guarding()) return nullptr;
  auto* const slot =
      std::ranges::find_if(guarded, [](Guarded& each) { return !each.is_taken.exchange(true); });
  if (slot == guarded.end()) return nullptr;
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (start == MAP_FAILED) {
    slot->is_taken = false;
    return nullptr;
  }
  slot->is_damaged = false;
  slot->begin = reinterpret_cast<std::uintptr_t>(start);
  slot->end = slot->begin + size;
  return std::unique_ptr<Mapping>(new Mapping(file, static_cast<std::byte*>(start), size,
                                              static_cast<std::size_t>(slot - guarded.begin())));
}

Mapping::~Mapping() {
  guarded[slot_].end = 0;
  ::munmap(start_, size_);
  guarded[slot_].is_taken = false;
}

// A disk is read faster by reads than by faults.
bool Mapping::is_cached(std::size_t offset) const {
  if (const std::optional<bool> known = file_.is_cached(offset)) return *known;
  unsigned char state = 0;
  return offset < file_.size() &&
         ::mincore(start_ + offset / small_page * small_page, 1, &state) == 0 && (state & 1) != 0;
}

// Unlike advice, a new mapping frees the page tables too. Readers meanwhile see one or the other.
void Mapping::map_again() const {
  if (::mmap(start_, size_, PROT_READ, MAP_SHARED | MAP_FIXED, file_.descriptor(), 0) ==
      MAP_FAILED) {
    guarded[slot_].is_damaged = true;
  }
}

const std::byte* Mapping::lend(std::size_t offset, std::size_t bytes, std::size_t most_resident) {
  const std::size_t end = offset + bytes;
  if (end > size_ || guarded[slot_].is_damaged || !is_cached(end - 1)) return nullptr;
  {
    const std::scoped_lock lock(mutex_);
    lent_end_ = std::max(lent_end_, end);
    for (std::size_t each = offset / granule; each * granule < end; ++each) {
      if (resident_.insert(each).second && resident_.size() > most_resident / granule + 2) {
        map_again();
        resident_ = {each};
      }
    }
  }
  const std::size_t first = offset / small_page * small_page;
  if (::madvise(start_ + first, end - first, populate_for_reading) != 0 && errno != EINVAL)
    return nullptr;
  return start_ + offset;
}

const std::byte* Mapping::lend_all(std::size_t end) {
  const std::scoped_lock lock(mutex_);
  if (end > size_ || guarded[slot_].is_damaged) return nullptr;
  if (std::exchange(lent_end_, end) == 0) ::madvise(start_, size_, MADV_RANDOM);
  return start_;
}

// A file that ends inside a page of memory reads as zeros there, with no signal.
bool Mapping::take_damage() {
  const std::scoped_lock lock(mutex_);
  if (!guarded[slot_].is_damaged && (lent_end_ == 0 || file_.size() >= lent_end_)) return false;
  guarded[slot_].is_damaged = false;
  lent_end_ = 0;
  map_again();
  return true;
}

}  // namespace larder::detail
