#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "array/array.hpp"

namespace larder::detail {

/// What has changed in an array past one View's cache, and the notice that tells its teams so.
/// Each change starts a revision. Thread-safe, and never calls a GPU runtime.
class Changes final : public Array::Listener {
 public:
  /// The notice must outlive it.
  Changes(const Grid& pages, std::uint64_t* notice);

  /// A change whose order with the cache's own writes is not known.
  void changed(const Section& section) override;

  /// One on a single page that is newer than all that the cache holds there.
  enum class Author : std::uint8_t { host, team };
  void superseded(std::size_t page, const Section& section, Author author);

  std::uint64_t revision() const { return revision_; }
  std::uint64_t last_change(std::size_t page);

  /// All that has happened after a revision, up to `revision`.
  struct Since {
    SectionSet changed;  ///< It may take in more.
    SectionSet superseded;
    std::uint64_t revision = 0;
  };
  Since since(std::uint64_t earlier);

  /// What has not been superseded since `revision`. A team's own frame yields to the host alone, as
  /// the other author may be that very team.
  SectionSet surviving(std::size_t page, const Section& section, std::uint64_t revision,
                       bool is_own_frame);

  /// Counts the pagers behind one of the bits of a `Notice`.
  void add_host_work(std::uint64_t bit, int change);
  std::uint64_t host_work() const;

 private:
  struct Page {
    std::uint64_t last_change = 0;
    std::map<std::pair<std::uint64_t, Author>, SectionSet> superseded;
  };

  void post_notice();

  const Grid& grid_;
  std::uint64_t* notice_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> revision_{0};
  std::uint64_t last_change_of_all_ = 0;
  std::map<std::uint64_t, int> host_work_;
  std::unordered_map<std::size_t, Page> pages_;
};

}  // namespace larder::detail
