#pragma once

#include <larder/paged/detail/loops/link.hpp>
#include <larder/paged/loops.hpp>

namespace larder {

/// Loops that run together. Each part of the data goes through all of them while it is in the
/// cache, so it is moved once and not once for each loop. The results are those of the loops in
/// order, bit for bit, except for the rounding of reductions.
///
/// Its loops declare the ordinary Views that any of them writes, as they do paged ones. From the
/// first loop until `run`, the chain is pending: the host may not use its Views, and other loops
/// may only read those that it only reads. It is for one thread.
class Chain {
 public:
  Chain() = default;
  /// Loops whose policies name no instance run on this one.
  template <class Exec>
    requires Kokkos::is_execution_space_v<Exec>
  explicit Chain(const Exec& exec) : instance_(exec) {}
  /// Dropping one that is pending prints an error and fails the process, unless an exception did
  /// it.
  ~Chain() = default;

  /// Takes what `larder::parallel_for` takes, and copies it. Throws `UsageError` as that does, and
  /// then adds nothing.
  template <class Policy, class Functor, class... Operands,
            bool checked = detail::checks_footprints>
  void parallel_for(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
                    const Functor& functor) {
    add<checked>(label, detail::policy_of(policy), used, functor);
  }

  /// The same for `larder::parallel_reduce`. The results are written as `run` returns, so they must
  /// live until then, and no loop of the chain sees them.
  template <class Policy, class Functor, class... Operands, class... Results,
            bool checked = detail::checks_footprints>
    requires(sizeof...(Results) > 0)
  void parallel_reduce(const std::string& label, const Policy& policy,
                       const Uses<Operands...>& used, const Functor& functor,
                       Results&&... results) {
    static_assert(((std::is_lvalue_reference_v<Results> ||
                    !std::is_reference_v<detail::KeptResult<Results>>) &&
                   ...),
                  "the result of a chain's reduction cannot be a temporary");
    add<checked>(label, detail::policy_of(policy), used, functor, results...);
  }

  /// The same two without a label.
  template <class Policy, class Functor, class... Operands,
            bool checked = detail::checks_footprints>
  void parallel_for(const Policy& policy, const Uses<Operands...>& used, const Functor& functor) {
    this->parallel_for("larder::parallel_for", policy, used, functor);
  }
  template <class Policy, class Functor, class... Operands, class... Results,
            bool checked = detail::checks_footprints>
  void parallel_reduce(const Policy& policy, const Uses<Operands...>& used, const Functor& functor,
                       Results&&... results) {
    this->parallel_reduce("larder::parallel_reduce", policy, used, functor,
                          std::forward<Results>(results)...);
  }

  /// What the loops so far have written to these Views is not needed after the chain, and is not
  /// stored: the elements in their written footprints may then have any value. Later loops of the
  /// chain still see it, and the other elements are kept. It does nothing for an ordinary View.
  template <class... Views>
  void discard(const Views&... views) {
    static_assert(!(detail::is_subview<Views> || ...), "discard takes whole Views");
    (discard_one(views), ...);
  }

  /// How it would run now, as text: its passes and why each ends, their parts, and the bytes that
  /// would move. It changes nothing.
  std::string plan() const { return links_.plan(); }

  /// Runs the loops and waits for them. The chain is then empty, even if this throws, and may be
  /// used again. Where Views are shared, every rank calls it, or `plan`, with the same loops.
  ///
  /// An error names the loop and the View. If any part had run, the paged Views that the chain
  /// writes are half-advanced: reading or saving them throws `PagingError`, until they are
  /// overwritten or restored.
  void run() { links_.run(); }

  /// Forgets its loops.
  void cancel() noexcept { links_.cancel(); }
  /// The loops that are pending.
  std::size_t size() const { return links_.size(); }

  /// On a CPU, each part is cut into blocks of about this many bytes, in place of a size that
  /// follows the processor's cache. Zero leaves them whole.
  void set_block_bytes(std::size_t bytes) { links_.block_bytes = bytes; }

 private:
  template <bool checked, class Policy, class Used, class Functor, class... Results>
  void add(const std::string& label, const Policy& policy, const Used& used, const Functor& functor,
           Results&... results) {
    links_.add(std::make_unique<
               detail::TypedLink<Policy, Functor, checked, Used, detail::KeptResult<Results>...>>(
        label, detail::policy_on(policy, instance_), used, functor, results...));
  }

  template <class View>
  void discard_one([[maybe_unused]] const View& view) {
    if constexpr (!Kokkos::is_view_v<View>) links_.discard(view.handle());
  }

  std::any instance_;
  detail::Links links_;
};

}  // namespace larder
