#pragma once

// A user's functor, with its paged Views bound to the windows of one part.

#include <larder/core/error.hpp>
#include <larder/paged/detail/loops/loop.hpp>

namespace larder::detail {

template <class Tag, class Functor, class... Arguments>
KOKKOS_FORCEINLINE_FUNCTION void call_with_tag(const Functor& functor, Arguments&&... arguments) {
  if constexpr (std::is_void_v<Tag>) {
    functor(static_cast<Arguments&&>(arguments)...);
  } else {
    functor(Tag(), static_cast<Arguments&&>(arguments)...);
  }
}

/// A copy whose paged Views neither count as owners nor have windows.
template <class Functor>
Functor unbound_copy(const Functor& functor) {
  const Binder binder({});
  return functor;
}

template <class Functor>
void require_declared(const Loop& loop, const Functor& functor, bool ignoring_others) {
  const Binder binder(loop.declarations);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): copying finds the Views.
  [[maybe_unused]] const Functor copy = functor;
  binder.require_declared(loop.label, ignoring_others);
}

/// It takes a loop's indices, or its team, and then whatever else the functor does.
template <class Functor, class Tag, std::size_t rank, bool checked>
struct Body {
  Functor functor;

  static Body bind(const Functor& unbound, const Loop& loop, const Part& part) {
    const Binder binder(loop.declarations, part.windows);
    return {unbound};
  }

  template <class... Arguments>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Arguments&&... arguments) const {
    call_with_tag<Tag>(functor, static_cast<Arguments&&>(arguments)...);
  }
};

/// It also tells the Views which iteration is running.
template <class Functor, class Tag, std::size_t rank>
struct Body<Functor, Tag, rank, true> {
  static constexpr std::size_t most_views = 64;

  Functor functor;
  Kokkos::Array<std::uint32_t, most_views> places{};
  std::size_t place_count = 0;

  static Body bind(const Functor& unbound, const Loop& loop, const Part& part) {
    const Binder binder(loop.declarations, part.windows);
    Body body{unbound};
    for (const std::uint32_t place : binder.iterations_in(&body.functor, sizeof(Functor))) {
      if (body.place_count == most_views)
        throw UsageError("footprints can be checked in a functor of up to 64 paged Views");
      body.places[body.place_count++] = place;
    }
    return body;
  }

  template <class... Arguments>
  KOKKOS_FUNCTION void operator()(Arguments&&... arguments) const {
    const std::int64_t numbers[] = {number_of(arguments)...};
    const std::int64_t* const iteration = numbers;
    KOKKOS_IF_ON_HOST((checked_iteration = iteration;
                       call_with_tag<Tag>(functor, static_cast<Arguments&&>(arguments)...);
                       checked_iteration = nullptr;))
    KOKKOS_IF_ON_DEVICE((call_copy(iteration, static_cast<Arguments&&>(arguments)...);))
  }

 private:
  template <class Argument>
  KOKKOS_FUNCTION static std::int64_t number_of([[maybe_unused]] const Argument& argument) {
    if constexpr (std::is_integral_v<Argument>) {
      return static_cast<std::int64_t>(argument);
    } else if constexpr (Kokkos::is_team_handle_v<Argument>) {
      return argument.league_rank();
    } else {
      return 0;
    }
  }

  template <class... Arguments>
  KOKKOS_FUNCTION void call_copy(const std::int64_t* iteration, Arguments&&... arguments) const {
    alignas(Functor) unsigned char copy[sizeof(Functor)];
    memcpy(copy, static_cast<const void*>(&functor), sizeof(Functor));
    for (std::size_t i = 0; i < place_count; ++i)
      memcpy(copy + places[i], static_cast<const void*>(&iteration), sizeof iteration);
    call_with_tag<Tag>(*reinterpret_cast<const Functor*>(copy),
                       static_cast<Arguments&&>(arguments)...);
  }
};

}  // namespace larder::detail
