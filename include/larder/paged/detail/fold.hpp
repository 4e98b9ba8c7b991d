#pragma once

// The kernel of a reduction along an axis.

#include <larder/paged/copy.hpp>

namespace larder::detail {

enum class Folding : std::uint8_t { sum, mean, min, max };

/// An item is one segment of the axis, for up to `line` neighbouring results.
template <Folding how, class In, class Out, class Value, std::size_t most_line>
struct FoldKernel {
  const In* in;
  Out* out;
  Nest kept;
  std::size_t length;
  std::ptrdiff_t step;
  bool is_first;
  /// Zero unless this is the last part of a mean.
  std::size_t divisor;
  std::size_t line = 1;
  std::size_t segments = 1;
  std::ptrdiff_t segment_step = 0;

  KOKKOS_FUNCTION std::size_t pieces() const { return (kept.count[0] - 1) / line + 1; }
  KOKKOS_FUNCTION std::size_t items() const { return kept.size() / kept.count[0] * pieces(); }

  KOKKOS_FUNCTION void operator()(std::size_t number) const {
    const std::size_t segment = segments == 1 ? 0 : number / items();
    const std::size_t item = segments == 1 ? number : number % items();
    const std::size_t first = item % pieces() * line;
    const std::size_t width = Kokkos::min(line, kept.count[0] - first);
    const std::size_t begin = length * segment / segments;
    const std::size_t count = length * (segment + 1) / segments - begin;
    const In* from = in + static_cast<std::ptrdiff_t>(first) * kept.one[0] +
                     static_cast<std::ptrdiff_t>(begin) * step;
    Out* to = out + static_cast<std::ptrdiff_t>(first) * kept.other[0] +
              static_cast<std::ptrdiff_t>(segment) * segment_step;
    kept.seek(item / pieces(), from, to);
    Value values[most_line];
    if (width == 1) {
      values[0] = along(from, count);
    } else {
      kept.one[0] == 1 ? across(values, from, width, count, NoGap())
                       : across(values, from, width, count, kept.one[0]);
    }
    for (std::size_t i = 0; i < width; ++i, to += kept.other[0]) {
      Value value = is_first ? values[i] : join(static_cast<Value>(*to), values[i]);
      if constexpr (how == Folding::mean) {
        if (divisor != 0) value /= static_cast<double>(divisor);
      }
      *to = static_cast<Out>(value);
    }
  }

 private:
  struct NoGap {
    KOKKOS_FORCEINLINE_FUNCTION operator std::ptrdiff_t() const {
      return 1;
    }  // NOLINT(google-explicit-constructor)
  };

  KOKKOS_FORCEINLINE_FUNCTION static Value join(Value held, Value more) {
    if constexpr (how == Folding::sum || how == Folding::mean) {
      return static_cast<Value>(held + more);
    } else {
      // NOLINTNEXTLINE(misc-redundant-expression): a NaN wins.
      const bool wins = (how == Folding::min ? more < held : held < more) | (more != more);
      return wins ? more : held;
    }
  }

  // Four chains keep the processor's adders busy.
  KOKKOS_FORCEINLINE_FUNCTION Value along(const In* from, std::size_t count) const {
    const auto at = [&](std::size_t i) {
      return static_cast<Value>(from[static_cast<std::ptrdiff_t>(i) * step]);
    };
    Value total = at(0);
    std::size_t next = 1;
    if (count >= 8) {
      Value others[] = {at(1), at(2), at(3)};
      for (next = 4; next + 4 <= count; next += 4) {
        total = join(total, at(next));
        for (std::size_t i = 0; i < 3; ++i) others[i] = join(others[i], at(next + 1 + i));
      }
      total = join(join(total, others[0]), join(others[1], others[2]));
    }
    for (; next < count; ++next) total = join(total, at(next));
    return total;
  }

  template <class Gap>
  KOKKOS_FORCEINLINE_FUNCTION void across(Value* values, const In* from, std::size_t width,
                                          std::size_t count, Gap gap) const {
    const auto wide = static_cast<std::ptrdiff_t>(width);
    for (std::ptrdiff_t i = 0; i < wide; ++i) values[i] = static_cast<Value>(from[i * gap]);
    for (std::size_t turn = 1; turn < count; ++turn) {
      from += step;
      for (std::ptrdiff_t i = 0; i < wide; ++i)
        values[i] = join(values[i], static_cast<Value>(from[i * gap]));
    }
  }
};

/// Where the results are too few to keep the threads busy, the axis is cut into segments, whose
/// results a second kernel joins.
template <Folding how, class In, class Out, class Exec>
void launch_fold(const Exec& exec, const Fold& fold, std::size_t whole_length) {
  using Value = std::conditional_t<std::is_same_v<Out, float>, double, Out>;
  constexpr std::size_t most_line = is_device<Exec> ? 1 : 2048;
  const auto launch = [&](auto kernel) {
    Kokkos::parallel_for("larder::paged::reduce_along",
                         Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>>(
                             exec, 0, kernel.items() * kernel.segments),
                         kernel);
  };
  const auto* const in = static_cast<const In*>(fold.in);
  auto* const out = static_cast<Out*>(fold.out);
  const std::size_t divisor = fold.is_last ? whole_length : 0;
  const std::size_t line = fold.step > fold.kept.one[0] || fold.length == 1 ? most_line : 1;
  const FoldKernel<how, In, Out, Value, most_line> direct{
      in, out, fold.kept, fold.length, fold.step, fold.is_first, divisor, line};
  const std::size_t wanted =
      static_cast<std::size_t>(exec.concurrency()) * (is_device<Exec> ? 1 : 8);
  const std::size_t segments = std::min(wanted / direct.items(), fold.length / 64);
  if (segments <= 1) return launch(direct);

  const std::size_t results = fold.kept.size();
  const Kokkos::View<Value*, std::conditional_t<is_device<Exec>, DeviceSpace, HostSpace>> partial(
      Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "larder/partial results"),
      segments * results);
  Nest first = fold.kept;
  Nest second = fold.kept;
  for (std::size_t level = 0, gap = 1; level < first.depth; gap *= first.count[level++])
    first.other[level] = second.one[level] = static_cast<std::ptrdiff_t>(gap);
  const auto apart = static_cast<std::ptrdiff_t>(results);
  launch(FoldKernel<how, In, Value, Value, most_line>{in, partial.data(), first, fold.length,
                                                      fold.step, true, 0, line, segments, apart});
  launch(FoldKernel<how, Value, Out, Value, most_line>{partial.data(), out, second, segments, apart,
                                                       fold.is_first, divisor, most_line});
}

template <Folding how, class Out, class In>
void fold_along(const Out& out, const In& in, std::size_t axis) {
  using Result = typename Out::value_type;
  using Exec = typename In::execution_space;
  static_assert(Out::rank() + 1 == In::rank(), "the result has the axes of its input but one");
  static_assert(!std::is_const_v<Result>, "the result cannot be const");
  static_assert(how != Folding::mean || !std::is_integral_v<Result>,
                "a mean needs a result of reals");
  const Exec exec;
  const auto fold_into = [&](const Slice* paged, const Ordinary& plain) {
    fold_slice(slice_of(in), axis, paged, plain, queue_of(exec), [&](const Fold& fold) {
      launch_fold<how, typename In::non_const_value_type, Result>(exec, fold, in.extent(axis));
    });
  };
  if (how != Folding::sum && in.extent(axis) == 0 && out.size() != 0)
    throw UsageError("'" + in.label() + "' has no element along that axis");
  if constexpr (is_paged_or_part<Out>) {
    static_assert(can_reach<In, Out>, "a paged result must be in a space that the input's reaches");
    const Slice paged = slice_of(out);
    fold_into(&paged, {});
    if (in.extent(axis) == 0)
      fill_slice(paged, &static_cast<const Result&>(Result()), queue_of(exec));
  } else if constexpr (can_reach<In, Out>) {
    fold_into(nullptr, ordinary_of(out));
    if (in.extent(axis) == 0) Kokkos::deep_copy(out, Result());
  } else {
    Kokkos::LayoutRight layout;
    for (std::size_t each = 0; each != Out::rank(); ++each)
      layout.dimension[each] = out.extent(each);
    using Data = WithStars<Result, Out::rank()>;
    const Kokkos::View<Data, Kokkos::LayoutRight, typename In::memory_space> near("larder/result",
                                                                                  layout);
    fold_into(nullptr, ordinary_of(near));
    Kokkos::deep_copy(out, Kokkos::create_mirror_view_and_copy(typename Out::memory_space(), near));
  }
}

}  // namespace larder::detail
