#include "spaces/pointer_index.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace larder::test {

TEST(PointerIndex, AgreesWithAMapAsItGrowsAndEmpties) {
  const std::vector<char> memory(3000);
  std::mt19937 random(7);
  detail::PointerIndex<int> index;
  std::map<const void*, int> expected;
  for (int step = 1; step < 200'000; ++step) {
    const char* const address = &memory[random() % memory.size()];
    const bool is_filling = step / 20'000 % 2 == 0;
    if (!expected.contains(address) && random() % 8 < (is_filling ? 7U : 1U)) {
      index.add(address, expected[address] = step);
    } else if (!is_filling || random() % 4 == 0) {
      const auto known = expected.extract(address);
      ASSERT_EQ(index.remove(address), known.empty() ? 0 : known.mapped()) << step;
    }
  }
}

}  // namespace larder::test
