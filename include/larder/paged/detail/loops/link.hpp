#pragma once

// The loops of a chain, which wait to be run.

#include <any>
#include <optional>

#include <larder/paged/detail/loops/typed_loop.hpp>

namespace larder::detail {

/// One entry of a loop's `uses` that names an ordinary View.
struct OrdinaryDeclaration {
  Declaration declared;
  std::string label;
  const void* data = nullptr;
  std::size_t element = 0;
  Axes shape{};
  Axes strides{};  ///< In elements.
};

/// A loop, with all that it needs to run later.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  virtual const Loop& loop() const = 0;
  virtual void launch(const Part& part) = 0;
  /// After its last part.
  virtual void deliver() = 0;

  std::vector<OrdinaryDeclaration> ordinary;
};

/// A `Chain` without its types, whose members these are.
class Links {
 public:
  /// What the links before it have written to a View is not needed.
  struct Discard {
    ArrayHandle view;
    std::size_t after_links = 0;
  };

  Links() = default;
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links();

  void add(std::unique_ptr<Link> link);
  void discard(const ArrayHandle& view);
  std::size_t size() const { return links_.size(); }
  std::string plan() const;
  void run();
  void cancel() noexcept;

  /// Without a value it follows the processor.
  std::optional<std::size_t> block_bytes;

 private:
  void withdraw() noexcept;

  std::vector<std::unique_ptr<Link>> links_;
  std::vector<Discard> discards_;
  std::vector<PagedArray*> promised_;
  int exceptions_at_first_link_ = 0;
};

/// A result that stands for its place is copied, and a variable is referred to.
template <class Result, class Plain = std::remove_cvref_t<Result>>
using KeptResult = std::conditional_t<Kokkos::is_view_v<Plain> || Kokkos::is_reducer_v<Plain> ||
                                          std::is_pointer_v<Plain>,
                                      Plain, Result&>;

template <class Policy, class Functor, bool checked, class Used, class... Kept>
class TypedLink;
template <class Policy, class Functor, bool checked, class... Operands, class... Kept>
class TypedLink<Policy, Functor, checked, Uses<Operands...>, Kept...> final : public Link {
  using Typed = TypedLoop<Policy, Functor, checked, Operands...>;

 public:
  // NOLINTBEGIN(modernize-pass-by-value): a View has no cheap move.
  TypedLink(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
            const Functor& functor, Kept... results)
      // NOLINTEND(modernize-pass-by-value)
      : label_(label),
        policy_(policy),
        used_(used),
        functor_(functor),
        results_(results...),
        typed_(label_, policy_, used_, functor_, sizeof...(Kept) != 0),
        work_(typed_, results...) {
    std::apply([&](const Operands&... each) { (this->note(each), ...); }, used_.operands);
  }

  const Loop& loop() const override { return typed_.erased(); }
  void launch(const Part& part) override { work_(part); }
  void deliver() override {
    std::apply([this](auto&... each) { work_.deliver(each...); }, results_);
  }

 private:
  template <class Operand>
  void note([[maybe_unused]] const Operand& operand) {
    using View = typename Operand::view_type;
    if constexpr (!is_paged_or_part<View>) {
      OrdinaryDeclaration& made = ordinary.emplace_back(
          OrdinaryDeclaration{declaration_of<Typed::Launch::rank>(operand), operand.view.label(),
                              operand.view.data(), sizeof(typename View::value_type)});
      for (std::size_t axis = 0; axis < View::rank(); ++axis) {
        made.shape.push_back(operand.view.extent(axis));
        made.strides.push_back(operand.view.stride(axis));
      }
    }
  }

  std::string label_;
  Policy policy_;
  Uses<Operands...> used_;
  Functor functor_;
  std::tuple<Kept...> results_;
  Typed typed_;
  WorkOf<Typed, std::remove_reference_t<Kept>...> work_;
};

/// The policy on the chain's instance, unless it has one of its own or is for another space.
template <class Policy>
Policy policy_on(const Policy& policy, const std::any& instance) {
  using Exec = typename Policy::execution_space;
  const auto* const exec = std::any_cast<Exec>(&instance);
  return exec != nullptr && policy.space() == Exec() ? Launcher<Policy>::on(policy, *exec) : policy;
}

}  // namespace larder::detail
