#pragma once

// Each pooled space must give the answers of its stock space, so every scenario runs on both.

#include "spaces/spaces_fixture.hpp"

#define EXPECT_AS_STOCK(scenario) \
  EXPECT_EQ(scenario<TypeParam>(), scenario<typename TypeParam::stock_space>())

namespace larder::test {

using Values = std::vector<std::vector<int>>;

template <class Space>
class Conformance : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(pool_stats<Space>().live, live_before_); }

 private:
  std::size_t live_before_ = pool_stats<Space>().live;
};
TYPED_TEST_SUITE(Conformance, AllSpaces, );

}  // namespace larder::test
