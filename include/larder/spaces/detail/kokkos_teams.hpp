#pragma once

// Kokkos has no league that starts above zero, and a body that takes a `member_type` cannot be
// given a wrapper. So a part of a league gets copies of its members, with the whole league's rank
// and size. Those two are private, and an explicit instantiation may name them all the same; a
// Kokkos that renames them fails to compile.

#include <Kokkos_Core.hpp>
#include <cstring>
#include <new>

namespace larder::detail {

#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
template <int which>
struct LeagueFields {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
  friend KOKKOS_FUNCTION constexpr auto league_rank_field(LeagueFields);
  friend KOKKOS_FUNCTION constexpr auto league_size_field(LeagueFields);
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
};
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

template <int which, auto rank, auto size>
struct NameLeagueFields {
  friend KOKKOS_FUNCTION constexpr auto league_rank_field(LeagueFields<which> /*tag*/) {
    return rank;
  }
  friend KOKKOS_FUNCTION constexpr auto league_size_field(LeagueFields<which> /*tag*/) {
    return size;
  }
};

using DefaultMember = Kokkos::TeamPolicy<>::member_type;
using HostMember = Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>::member_type;
template struct NameLeagueFields<0, &DefaultMember::m_league_rank, &DefaultMember::m_league_size>;
template struct NameLeagueFields<1, &HostMember::m_league_rank, &HostMember::m_league_size>;
#ifdef KOKKOS_ENABLE_SERIAL
using SerialMember = Kokkos::TeamPolicy<Kokkos::Serial>::member_type;
template struct NameLeagueFields<2, &SerialMember::m_league_rank, &SerialMember::m_league_size>;
#endif

/// A team, as a member of another league. The fields are const on the host, hence the bytes.
template <class Member>
class Renumbered {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Renumbered(const Member& team, int rank, int size) {
    constexpr LeagueFields<std::is_same_v<Member, DefaultMember> ? 0
                           : std::is_same_v<Member, HostMember>  ? 1
                                                                 : 2>
        fields;
    constexpr auto rank_field = league_rank_field(fields);
    constexpr auto size_field = league_size_field(fields);
    static_assert(sizeof(team.*rank_field) == sizeof(int) &&
                  sizeof(team.*size_field) == sizeof(int));
    memcpy(bytes_, static_cast<const void*>(&team), sizeof(Member));
    memcpy(bytes_ + offset_in(team, team.*rank_field), &rank, sizeof rank);
    memcpy(bytes_ + offset_in(team, team.*size_field), &size, sizeof size);
  }

  KOKKOS_FORCEINLINE_FUNCTION const Member& get() const {
    return *__builtin_launder(reinterpret_cast<const Member*>(bytes_));
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static std::ptrdiff_t offset_in(const Member& team,
                                                              const int& field) {
    return reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&team);
  }

  alignas(Member) unsigned char bytes_[sizeof(Member)];
};

/// The teams and the scratch memory of `whole`, for a league of another size.
template <class Teams, class Whole>
Teams with_league(const Whole& whole, int league, const typename Whole::execution_space& exec) {
  const auto with = [&](const auto& threads) {
    return whole.impl_auto_vector_length()
               ? Teams(exec, league, threads, Kokkos::AUTO)
               : Teams(exec, league, threads, whole.impl_vector_length());
  };
  Teams teams = whole.impl_auto_team_size() ? with(Kokkos::AUTO) : with(whole.team_size());
  for (const int level : {0, 1}) {
    const std::size_t shared = whole.scratch_size(level, 0);
    teams.set_scratch_size(level, Kokkos::PerTeam(shared),
                           Kokkos::PerThread(whole.scratch_size(level, 1) - shared));
  }
  if (league == whole.league_size()) teams.set_chunk_size(whole.chunk_size());
  return teams;
}

/// Lets a thread that is copying a functor launch kernels of its own meanwhile. Launches do not
/// nest in Kokkos: the inner one would end the outer's copying.
class LaunchSetAside {
  using Record = Kokkos::Impl::SharedAllocationRecord<void, void>;

 public:
  LaunchSetAside() {
    ++depth();
    if (was_copying_) Record::tracking_enable();
  }
  LaunchSetAside(const LaunchSetAside&) = delete;
  LaunchSetAside& operator=(const LaunchSetAside&) = delete;
  ~LaunchSetAside() {
    if (was_copying_) Record::tracking_disable();
    --depth();
  }

  static bool is_copying() { return Record::tracking_enabled() == 0; }
  static int& depth() {
    thread_local int count = 0;
    return count;
  }

 private:
  bool was_copying_ = is_copying();
};

/// Whether this thread is copying a functor to launch it.
inline bool is_launching() { return LaunchSetAside::is_copying() || LaunchSetAside::depth() != 0; }

}  // namespace larder::detail
