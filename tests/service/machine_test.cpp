#include "service/machine.hpp"

#include <gtest/gtest.h>

#include "service/placement.hpp"

namespace usbeth::service {
namespace {

TEST(Machine, SubstituteAddressIsStableLocalAndOwnToThePort) {
  const host::SystemFiles nowhere("/nonexistent");
  const MacAddress address = substitute_address({.port = "2-1"}, nowhere);
  EXPECT_EQ(format_mac(address), "02:8d:c9:ee:f8:cd");
  EXPECT_NE(address, substitute_address({.port = "2-2"}, nowhere));
}

TEST(Machine, OldRaspberryPiGetsSmallUrbsUnlessTheUserSaysOtherwise) {
  ChipOptions options{.tx_urb_size = 24576};
  fit_urbs_to_controller(options, "xhci_hcd", true);
  EXPECT_FALSE(options.rx_urb_size);
  fit_urbs_to_controller(options, "dwc_otg", true);
  EXPECT_EQ(options.rx_urb_size, 16384U);
  EXPECT_EQ(options.tx_urb_size, 24576U);
}

TEST(Machine, SoDoesAnyControllerWithoutScatterGather) {
  ChipOptions options;
  fit_urbs_to_controller(options, "dwc2", false);
  EXPECT_EQ(options.rx_urb_size, 16384U);
  EXPECT_EQ(options.tx_urb_size, 16384U);
}

TEST(Placement, AvoidsTheInterruptFirstAndLittleCoresSecond) {
  using Cpus = std::vector<unsigned>;
  using enum host::CoreKind;
  const std::vector<host::Core> pi4{{0}, {1}, {2}, {3}};
  const std::vector<host::Core> mixed{{0, little}, {1, little}, {2, big}, {3, big}};
  EXPECT_EQ(cores_for_packets({0, 1, 2, 3}, pi4, {0}), (Cpus{1, 2, 3}));
  EXPECT_EQ(cores_for_packets({0, 1, 2, 3}, mixed, {0}), (Cpus{2, 3}));
  EXPECT_EQ(cores_for_packets({0, 1, 2, 3}, mixed, {3}), Cpus{2});
  EXPECT_EQ(cores_for_packets({0, 1, 2}, mixed, {2}), (Cpus{0, 1}));
  EXPECT_EQ(cores_for_packets({0}, pi4, {0}), Cpus{0});
}

}  // namespace
}  // namespace usbeth::service
