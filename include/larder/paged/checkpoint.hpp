#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <larder/core/error.hpp>
#include <larder/paged/detail/host_copy.hpp>
#include <larder/paged/paged_view.hpp>

namespace larder {

namespace detail {
class BackgroundCheckpoint;
}

/// A name, and a paged View, an ordinary View or a scalar: `{"u", u}`. A scalar that is a variable
/// is referred to, so it must outlive the field.
class CheckpointField {
 public:
  using HostCopy = detail::HostCopy;

  struct InMemory {
    ArrayInfo info;
    bool left = false;
    std::function<HostCopy(bool load)> host_copy;
  };

  template <class... Parameters>
  CheckpointField(std::string name, const PagedView<Parameters...>& view)
      : name_(std::move(name)),
        writable_(!std::is_const_v<typename PagedView<Parameters...>::value_type>),
        element_name_(
            larder::element_name<typename PagedView<Parameters...>::non_const_value_type>),
        paged_(view.handle()) {}

  template <class View>
    requires Kokkos::is_view_v<View>
  CheckpointField(std::string name, const View& view)
      : name_(std::move(name)),
        writable_(!std::is_const_v<typename View::value_type>),
        element_name_(larder::element_name<typename View::non_const_value_type>) {
    static_assert(is_plain<typename View::non_const_value_type>,
                  "a checkpoint copies elements as bytes");
    if (view.data() == nullptr && view.size() != 0)
      throw UsageError("the field '" + name_ + "' is a View that was never allocated");
    const Axes shape = detail::extents_of(view);
    InMemory& memory = memory_.emplace(InMemory());
    memory.info = {element_type_of<typename View::value_type>(), {shape.begin(), shape.end()}};
    memory.left = detail::is_left<typename View::array_layout>;
    memory.host_copy = [view](bool load) { return detail::host_copy_of(view, load); };
  }

  template <class Scalar, class Plain = std::remove_cvref_t<Scalar>>
    requires(!Kokkos::is_view_v<Plain> && !detail::is_paged_or_part<Plain>)
  CheckpointField(std::string name, Scalar&& value)
      : name_(std::move(name)),
        writable_(std::is_same_v<Scalar, Plain&>),
        element_name_(larder::element_name<Plain>) {
    static_assert(
        is_plain<Plain> && !std::is_pointer_v<Plain> && !std::is_array_v<Plain>,
        "a field is a PagedView, a Kokkos::View, or a scalar that can be copied as bytes");
    const auto kept = std::is_reference_v<Scalar> ? nullptr : std::make_shared<Plain>(value);
    memory_ = {{element_type_of<Plain>(), {}}, false, [kept, address = &value](bool /*load*/) {
                 return HostCopy{kept ? kept.get() : address};
               }};
  }

  /// For front ends, which know an array's type and rank only at run time.
  static CheckpointField of_memory(std::string name, InMemory memory) {
    CheckpointField field(std::move(name), true, {});
    field.memory_.emplace(std::move(memory));
    return field;
  }
  static CheckpointField of_paged(std::string name, const detail::ArrayHandle& paged,
                                  bool writable) {
    return {std::move(name), writable, paged};
  }

  const std::string& name() const { return name_; }
  bool is_writable() const { return writable_; }
  std::string_view element_name() const { return element_name_; }
  const std::optional<InMemory>& in_memory() const { return memory_; }
  const detail::ArrayHandle& paged() const { return paged_; }

 private:
  CheckpointField(std::string name, bool writable, const detail::ArrayHandle& paged)
      : name_(std::move(name)), writable_(writable), paged_(paged) {}

  template <class T>
  static constexpr bool is_plain = std::is_trivially_copyable_v<T> || detail::is_complex<T>;

  std::string name_;
  bool writable_;
  std::string_view element_name_;
  detail::ArrayHandle paged_;
  std::optional<InMemory> memory_;
};

struct CheckpointOptions {
  /// The checkpoints of this name that stay, the new one among them.
  std::size_t keep = 2;
};

/// Saves the fields in the store's home, durably: all of them or, whatever goes wrong, none. Only
/// pages that have changed since the last checkpoint are written. Fences. One process at a time
/// writes the checkpoints of a name. Throws `UsageError` if the store has no home.
void checkpoint(const Store& store, const std::string& name, std::int64_t step,
                const std::vector<CheckpointField>& fields, const CheckpointOptions& options = {});

/// A checkpoint that is being written in the background. One process's goes on if this is dropped,
/// and is waited for by `Kokkos::finalize` at the latest. A failure that `wait` never throws is
/// printed, and the process exits with 1.
class PendingCheckpoint {
 public:
  /// None.
  PendingCheckpoint() = default;
  explicit PendingCheckpoint(std::shared_ptr<detail::BackgroundCheckpoint> state)
      : state_(std::move(state)) {}
  PendingCheckpoint(PendingCheckpoint&&) noexcept = default;
  PendingCheckpoint& operator=(PendingCheckpoint other) noexcept;
  ~PendingCheckpoint();

  /// Returns once it is durable, or throws what went wrong, and then the earlier checkpoints are
  /// as they were.
  void wait() const;

 private:
  std::shared_ptr<detail::BackgroundCheckpoint> state_;
};

/// `checkpoint`, but it returns once the fields' present values are safe from later writes. Paged
/// Views keep their present pages, and the rest is copied; if the memory limit has no room for
/// that, it is all written before the call returns. Fences.
///
/// A process has one under way. The next, and `checkpoint`, `restore` and `checkpoint_steps`, first
/// wait for it.
PendingCheckpoint checkpoint_async(const Store& store, const std::string& name, std::int64_t step,
                                   const std::vector<CheckpointField>& fields,
                                   const CheckpointOptions& options = {});

/// Loads the fields from the checkpoint that was written last, or from that of `step`, and returns
/// its step; nothing if there is none. Fields are matched by name, and may differ from the saved
/// ones in layout, paging and kind. Every type, shape and checksum is checked before any field
/// changes: a mismatch throws `UsageError`, and damage `FormatError`. Fences.
std::optional<std::int64_t> restore(const Store& store, const std::string& name,
                                    const std::vector<CheckpointField>& fields,
                                    std::optional<std::int64_t> step = std::nullopt);

/// The steps that can be restored, in the order in which they were written.
std::vector<std::int64_t> checkpoint_steps(const Store& store, const std::string& name);

}  // namespace larder
