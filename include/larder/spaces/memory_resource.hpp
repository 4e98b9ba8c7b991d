#pragma once

#include <cstddef>
#include <memory_resource>
#include <string>

#include <larder/core/where.hpp>

namespace larder {

/// Pooled memory for `std::pmr` containers, on the shelf that `label` names. Thread-safe.
class MemoryResource final : public std::pmr::memory_resource {
 public:
  /// Throws `UsageError` for `Where::device`, which the host cannot read.
  explicit MemoryResource(std::string label, Where where = Where::host);

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* pointer, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override;

  std::string label_;
  Where where_;
};

}  // namespace larder
