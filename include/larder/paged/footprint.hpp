#pragma once

#include <optional>
#include <tuple>

#include <larder/paged/detail/loops/loop.hpp>
#include <larder/paged/halo.hpp>
#include <larder/paged/subview.hpp>

namespace larder {

/// The type of `all`.
struct All {};

// In a namespace of its own, so that a variable named `all` shadows nothing.
inline namespace constants {
/// In `along`: an iteration touches the whole of this axis.
inline constexpr All all;
}  // namespace constants

/// A View, and what a loop does with it. Unless more is said, iteration `(i, j, ...)` touches
/// element `(i, j, ...)`. Only the halo of a paged View reaches beyond the array; other footprints
/// end at its edge. An ordinary View may be declared too, which matters only in a `Chain`.
template <class View, Access how, class Region = std::nullptr_t>
struct TileOperand {
  using view_type = View;
  using halo_type = Halo<typename View::non_const_value_type, View::rank()>;
  using offsets_type = detail::PerAxis<std::int64_t, View::rank()>;
  /// What a tile loop's body gets.
  using tile_type = detail::BoxViewOf<
      detail::WithStars<std::conditional_t<how == Access::read, typename View::const_value_type,
                                           typename View::value_type>,
                        View::rank()>,
      typename View::array_layout, typename View::memory_space>;
  static constexpr Access access = how;

  static_assert(how == Access::read || !std::is_const_v<typename View::value_type>,
                "a const View can only be read");

  /// The generation that the loop waits for, if it reads, or stamps what it has written with.
  [[nodiscard]] TileOperand at(Generation wanted) const {
    return {view, halo, wanted, footprint, mapping};
  }

  /// An iteration touches from the `first` offsets to the `last`, inclusive, by the View's axes.
  [[nodiscard]] TileOperand reach(const offsets_type& first, const offsets_type& last) const {
    TileOperand wider = *this;
    wider.footprint.has_reach = true;
    for (std::size_t axis = 0; axis < View::rank(); ++axis) {
      wider.footprint.first[axis] = first.values[axis];
      wider.footprint.last[axis] = last.values[axis];
    }
    return wider;
  }

  /// For each axis of the View, the number of the loop's index that runs along it, or `all`.
  template <class... Entries>
    requires((std::is_integral_v<Entries> || std::is_same_v<Entries, All>) && ...)
  [[nodiscard]] TileOperand along(Entries... entries) const {
    static_assert(sizeof...(Entries) == View::rank(),
                  "along takes an entry for each of the View's axes");
    TileOperand turned = *this;
    turned.footprint.has_along = true;
    turned.footprint.along = {entry(entries)...};
    return turned;
  }

  /// An iteration may touch any element, so the View must fit its cache.
  [[nodiscard]] TileOperand whole() const {
    TileOperand wider = *this;
    wider.footprint.is_whole = true;
    return wider;
  }

  /// `function` maps a `Box` of iterations, which is never empty, to a `Box` of the View that has
  /// all that they touch. It is called on the thread that runs the loop, and is cut to the array.
  template <class Function>
  [[nodiscard]] TileOperand<View, how, Function> region(Function function) const {
    return {view, halo, generation, footprint, std::move(function)};
  }

  View view;
  halo_type halo{};
  Generation generation{};
  detail::Footprint footprint{};
  std::optional<Region> mapping{};

 private:
  static std::int64_t entry(All /*whole*/) { return detail::Footprint::all; }
  static std::int64_t entry(std::int64_t index) { return index; }
};

template <class View>
TileOperand<View, Access::read> reads(
    const View& view, const typename TileOperand<View, Access::read>::halo_type& halo = {}) {
  return {view, halo};
}

/// The body reads and writes it. Iterations may overlap, as those of an atomic scatter do.
template <class View>
TileOperand<View, Access::update> updates(const View& view) {
  return {view};
}

/// The same with a reach of `width` each way.
template <class View>
TileOperand<View, Access::update> updates(
    const View& view, const typename TileOperand<View, Access::update>::offsets_type& width) {
  auto before = width;
  for (std::int64_t& offset : before.values) offset = -offset;
  return updates(view).reach(before, width);
}

/// The body writes every element of the footprint before it reads it, so nothing is loaded.
template <class View>
TileOperand<View, Access::overwrite> overwrites(const View& view) {
  return {view};
}

/// All the paged Views of a loop, and any of its ordinary ones.
template <class... Operands>
struct Uses {
  /// For a functor that carries paged Views which this loop does not index.
  [[nodiscard]] Uses ignoring_others() const { return {operands, true}; }

  std::tuple<Operands...> operands;
  bool ignores_others = false;
};

template <class... Operands>
Uses<Operands...> uses(const Operands&... operands) {
  return {{operands...}};
}

namespace detail {

/// It points into the operand.
template <std::size_t loop_rank, class View, Access how, class Region>
Declaration declaration_of(const TileOperand<View, how, Region>& operand) {
  Declaration declared{nullptr, how, operand.generation, operand.footprint, &operand.halo.value};
  if constexpr (is_paged_or_part<View>) declared.view = &operand.view.handle();
  Footprint& footprint = declared.footprint;
  for (std::size_t axis = 0; axis < View::rank(); ++axis) {
    const std::int64_t width = operand.halo.width.values[axis];
    footprint.edges[axis] = operand.halo.edge.values[axis];
    if (width == 0) continue;
    footprint.has_halo = true;
    footprint.first[axis] = -width;
    footprint.last[axis] = width;
  }
  if constexpr (!std::is_null_pointer_v<Region>) {
    declared.region = [&operand](const Section& iterations) {
      const auto found = operand.mapping.value()(box_of<loop_rank>(iterations));
      if constexpr (std::is_same_v<decltype(found), const Range> && View::rank() == 1) {
        return Section{{found.begin}, {found.end}};
      } else {
        static_assert(std::is_same_v<decltype(found), const Box<View::rank()>>,
                      "a region maps a Box of the loop's rank to a Box of the View's");
        return section_of(found);
      }
    };
  }
  if constexpr (is_subview<View>) return of_subview(std::move(declared), operand.view.selection());
  return declared;
}

template <class... Operands>
inline constexpr std::size_t paged_count =
    (std::size_t{0} + ... + (is_paged_or_part<typename Operands::view_type> ? 1 : 0));

/// Of the paged Views.
template <std::size_t loop_rank, class... Operands>
std::array<Declaration, paged_count<Operands...>> declarations_of(
    const std::tuple<Operands...>& operands) {
  std::array<Declaration, paged_count<Operands...>> all;
  [[maybe_unused]] auto next = all.begin();
  [[maybe_unused]] const auto add = [&]<class Operand>([[maybe_unused]] const Operand& each) {
    if constexpr (is_paged_or_part<typename Operand::view_type>)
      *next++ = declaration_of<loop_rank>(each);
  };
  std::apply([&](const Operands&... each) { (add(each), ...); }, operands);
  return all;
}

/// The View whose order in memory a loop follows: the first of the loop's rank that is written, or
/// else the first of that rank. It is their number if there is none.
template <std::size_t loop_rank, class... Operands>
constexpr std::size_t leading_operand() {
  constexpr bool suits[] = {(Operands::view_type::rank() == loop_rank)..., true};
  constexpr bool writes[] = {(Operands::access != Access::read)..., false};
  for (std::size_t i = 0; i != sizeof...(Operands); ++i) {
    if (suits[i] && writes[i]) return i;
  }
  std::size_t first = 0;
  while (!suits[first]) ++first;
  return first;
}

template <std::size_t loop_rank, class... Operands>
constexpr bool is_left_loop(bool otherwise) {
  const bool left[] = {is_left<typename Operands::view_type::array_layout>..., otherwise};
  return left[leading_operand<loop_rank, Operands...>()];
}

}  // namespace detail
}  // namespace larder
