#pragma once

// The work that a team's leader hands to the whole team.

#include <cstring>

#include <larder/backend/detail/atomics.hpp>
#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {

/// At most 24 bytes, the most that every backend can broadcast.
struct Step {
  enum Kind : Word {
    done,
    failed,
    again,     ///< The leader goes on by itself.
    copy_in,   ///< From pinned memory to a frame.
    copy_out,  ///< From a frame to pinned memory.
    zero,
    poison,
    digest  ///< Of `from`, for the leader.
  };

  Kind kind = done;
  Word bytes = 0;
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
};

static_assert(sizeof(Step) <= 24);

inline constexpr unsigned char frame_poison = 0xFF;

inline std::uint64_t perform_on_host(const Step& step, std::size_t rank, std::size_t threads) {
  if (step.kind == Step::digest) return rank == 0 ? host_digest(step.from, step.bytes) : 0;
  const std::size_t begin = step.bytes * rank / threads;
  const std::size_t bytes = step.bytes * (rank + 1) / threads - begin;
  if (step.kind == Step::copy_in || step.kind == Step::copy_out) {
    std::memcpy(step.to + begin, step.from + begin, bytes);
  } else {
    std::memset(step.to + begin, step.kind == Step::zero ? 0 : frame_poison, bytes);
  }
  return 0;
}

template <class Team>
LARDER_OUT_OF_KERNEL std::uint64_t digest_on_device(const Team& team, const Step& step) {
  const auto lead = static_cast<Word>(reinterpret_cast<std::uintptr_t>(step.from) % 8);
  const auto* const words = reinterpret_cast<const std::uint64_t*>(step.from - lead);
  const Word size = (lead + step.bytes + 7) / 8;
  const Word tail = size * 8 - lead - step.bytes;
  std::uint64_t digest = 0;
  Kokkos::parallel_reduce(
      Kokkos::TeamVectorRange(team, size),
      [&](Word i, std::uint64_t& sum) {
        std::uint64_t word = words[i];  // The bytes around the fragment are other teams'.
        if (i == 0) word &= UINT64_MAX << (8 * lead);
        if (i == size - 1) word &= UINT64_MAX >> (8 * tail);
        sum += mix(word + mix(i));
      },
      digest);
  return digest;
}

// Stores the part of the i-th word of a copy that lies within its bytes.
KOKKOS_INLINE_FUNCTION void store_part(const Step& step, Word lead, Word i, Wide word) {
  for (Word byte = 0; byte < sizeof(Wide); ++byte) {
    const Word at = i * sizeof(Wide) + byte - lead;
    if (at < step.bytes)
      step.to[at] = static_cast<std::byte>((byte < 8 ? word.low : word.high) >> (byte % 8 * 8));
  }
}

// Frames, slots and blobs are aligned and padded alike, and only the fragment of a slot is stored.
// So a copy out may be widened to whole words, as may the filling of a whole frame.
template <class Team>
LARDER_OUT_OF_KERNEL std::uint64_t perform_on_device(const Team& team, const Step& step) {
  if (step.kind == Step::digest) return digest_on_device(team, step);
  const auto lead = static_cast<Word>(reinterpret_cast<std::uintptr_t>(step.to) % sizeof(Wide));
  const auto size = static_cast<Word>((lead + step.bytes + sizeof(Wide) - 1) / sizeof(Wide));
  auto* const to = reinterpret_cast<Wide*>(step.to - lead);
  if (step.kind == Step::zero || step.kind == Step::poison) {
    const std::uint64_t bits = step.kind == Step::zero ? 0 : UINT64_MAX;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, size),
                         [&](Word i) { to[i] = {bits, bits}; });
    return 0;
  }
  const auto* const from = reinterpret_cast<const Wide*>(step.from - lead);
  if (step.kind == Step::copy_out) {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, size), [&](Word i) { to[i] = from[i]; });
    device_fence<Scope::system>();
    return 0;
  }
  // Each thread keeps four loads on the bus at once.
  device_fence<Scope::system>();
  const Word quarter = (size + 3) / 4;
  Kokkos::parallel_for(Kokkos::TeamVectorRange(team, quarter), [&](Word first) {
    Kokkos::Array<Wide, 4> loaded{};
    for (Word k = 0; k < 4; ++k) {
      if (first + k * quarter < size) loaded[k] = load_fresh(&from[first + k * quarter]);
    }
    for (Word k = 0; k < 4; ++k) {
      const Word i = first + k * quarter;
      if (i != 0 && i + 1 < size) {
        to[i] = loaded[k];
      } else if (i < size) {
        store_part(step, lead, i, loaded[k]);
      }
    }
  });
  return 0;
}

/// Every thread of the team calls it. Returns the digest, if that is the step.
template <class Team>
KOKKOS_FUNCTION std::uint64_t perform(const Team& team, const Step& step) {
  KOKKOS_IF_ON_HOST((return perform_on_host(step, static_cast<std::size_t>(team.team_rank()),
                                            static_cast<std::size_t>(team.team_size()));))
  KOKKOS_IF_ON_DEVICE((return perform_on_device(team, step);))
}

}  // namespace larder::detail
