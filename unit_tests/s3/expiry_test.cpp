#include <gtest/gtest.h>

#include "store/s3/credential_process.hpp"

namespace larder::detail::s3 {
namespace {

TEST(Expiry, IsReadAsToolsWriteIt) {
  for (const char* const text :
       {"2013-05-24T00:00:00Z", "2013-05-24T00:00:00.123456789Z", "2013-05-24T00:00:00+00:00",
        "2013-05-24T05:30:00+05:30", "2013-05-23T17:00:00.5-0700", "2013-05-24 00:00:00"}) {
    EXPECT_EQ(read_timestamp(text), 1369353600) << text;
  }
  EXPECT_EQ(read_timestamp("9999-12-31T23:59:59Z"), 253402300799);
  for (const char* const text : {"soon", "2013-05-24", "1369353600", "2013-05-24T00:00:00 CET"})
    EXPECT_EQ(read_timestamp(text), std::nullopt) << text;
}

TEST(Expiry, ComesAfterTheRenewal) {
  EXPECT_EQ(renewal_time(1000, 4600), 4000);
  EXPECT_EQ(renewal_time(1000, 1060), 1030);
  EXPECT_EQ(renewal_time(1000, 900), 900);
}

}  // namespace
}  // namespace larder::detail::s3
