// Tile loops against plain loops, bit for bit.

#include "paged/loops/stencil.hpp"

namespace larder::test {

using Kokkos::LayoutLeft;
using Kokkos::LayoutRight;

class Stencils : public Paged {
 protected:
  template <class Drawn>
  void draw(int trials, std::mt19937& random) {
    for (int trial = 0; trial < trials && !HasFailure(); ++trial) {
      SCOPED_TRACE(trial);
      const Drawn drawn(random);
      evictions += drawn.check(3 + random() % (random() % 2 == 0 ? 4 : drawn.pages()), transport(),
                               team_size());
    }
  }

  std::size_t evictions = 0;

  static int team_size() { return detail::has_device && threads() > 1 ? 8 : threads(); }
};

TEST_P(Stencils, MatchThePlainLoop) {
  std::mt19937 random(static_cast<unsigned>(threads() + 2 * static_cast<int>(transport())));
  const int trials = transport() == Transport::direct ? 30 : 10;
  draw<Stencil<1, LayoutRight, LayoutRight>>(trials, random);
  draw<Stencil<2, LayoutRight, LayoutLeft>>(trials, random);
  draw<Stencil<3, LayoutRight, LayoutRight>>(trials, random);
  draw<Stencil<8, LayoutLeft, LayoutLeft>>(2, random);
  EXPECT_GT(evictions, 100U);
}

TEST_P(Stencils, FinishInEveryCacheDownToTheSmallest) {
  std::mt19937 random(5);
  const Stencil<2, LayoutRight, LayoutLeft> drawn(random);
  for (std::size_t frames = 12; frames >= 3; --frames)
    drawn.check(frames, transport(), team_size());
  EXPECT_THAT(thrown<PagingError>([&] { drawn.check(2, transport(), team_size()); }),
              mentions("3 pins", "only 2 frames", "raise cache_bytes to"));
}

INSTANTIATE_TEST_SUITE_P(, Stencils, every_path());

}  // namespace larder::test
