#include "base/histogram.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

namespace usbeth {
namespace {

TEST(Histogram, StaysSmallAndClose) {
  Histogram values;
  for (std::uint64_t value = 1; value <= 100000; ++value) values.add(value);
  EXPECT_LT(values.buckets().size(), 250U);
  EXPECT_NEAR(values.percentile(0.5), 50000, 1);
  EXPECT_NEAR(values.percentile(0.99), 99000, 1);
  EXPECT_EQ(values.least(), 1);
  EXPECT_EQ(values.sum(), 5000050000);
  values.add(UINT64_MAX);
  EXPECT_EQ(values.percentile(1), 0x1p64);
}

TEST(Histogram, GivesTheSameFiguresFromItsBuckets) {
  Histogram values;
  for (const unsigned value : {1000U, 992U, 992U, 7U}) values.add(value);
  for (const Histogram& each : {values, Histogram(values.buckets())}) {
    EXPECT_EQ(each.count(), 4U);
    EXPECT_EQ(each.mean(), (7 + 3 * 996) / 4.0);
    EXPECT_EQ(each.percentile(0.625), 996);
    EXPECT_EQ(each.greatest(), 1000);
  }
}

TEST(Histogram, OfExactValuesGivesTheNearestRank) {
  for (std::size_t count = 100; count <= 1000; count += 50) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 1.0);
    values.push_back(std::nan(""));
    EXPECT_EQ(Histogram::exact(values).percentile(0.99), (count * 99 + 99) / 100) << count;
  }
}

TEST(Histogram, HasNoFiguresWhileEmpty) {
  Histogram values;
  values.reserve();
  EXPECT_TRUE(values.buckets().empty());
  for (const double figure :
       {values.least(), values.greatest(), values.mean(), values.percentile(0.5)}) {
    EXPECT_TRUE(std::isnan(figure));
  }
}

}  // namespace
}  // namespace usbeth
