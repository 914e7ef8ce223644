#include "service/backpressure.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace usbeth::service {
namespace {

constexpr double link_rate = 125e6;

// An endless sender behind the shaper, and an adapter that takes `capacity` bytes a second.
struct Flood {
  // Returns the share of the capacity that was used.
  double run(double capacity, int periods) {
    constexpr double period = 0.05;
    double sent = 0;
    for (int i = 0; i < periods; ++i) {
      queued += rate * period;
      const double carried = std::min(queued, capacity * period);
      queued -= carried;
      sent += carried;
      rate = next_shaper_rate(rate, link_rate, carried / period, queued);
    }
    return sent / (capacity * period * periods);
  }

  double rate = link_rate;
  double queued = 0;
};

TEST(ShaperRate, FollowsWhatTheAdapterTakesAndKeepsItBusy) {
  Flood flood;
  for (const double capacity : {123e6, 38e6, 123e6, 12e6, 60e6}) {
    flood.run(capacity, 60);
    EXPECT_GT(flood.run(capacity, 40), 0.999) << capacity;
    EXPECT_LT(flood.queued / capacity, 0.015) << capacity;
  }
}

TEST(ShaperRate, IsBackSoonAfterTheAdapterHasStalled) {
  Flood flood;
  flood.run(123e6, 20);
  flood.run(1e6, 2);
  flood.run(123e6, 3);
  EXPECT_GT(flood.run(123e6, 4), 0.99);
  EXPECT_GE(next_shaper_rate(20e6, link_rate, 18e6, 0), 40e6);
}

TEST(ShaperRate, DoesNotFallForASenderThatPauses) {
  EXPECT_EQ(next_shaper_rate(link_rate, link_rate, 1e6, 0), link_rate);
}

TEST(ShaperRate, DoesNotFallForASenderThatHasJustBegun) {
  for (const double queued : {64e3, 190e3, 400e3})
    EXPECT_EQ(next_shaper_rate(link_rate, link_rate, 5e6, queued), link_rate) << queued;
}

}  // namespace
}  // namespace usbeth::service
