// Faults that last until one particular remedy: each remedy is reached, and ends in traffic.
#include <gmock/gmock.h>

#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;
using emu::FaultKind;
using testing::HasSubstr;

class Remedies : public testing::TestWithParam<std::string> {
 protected:
  // A frame each way in every period, until the fault has cleared and the link is back.
  void traffic_until_cured(FaultKind kind, Duration period) {
    const auto cured = [&] {
      const auto& count = harness.simulation.device().counters().of(kind);
      return count.cleared == count.injected && harness.engine->link().up;
    };
    for (int frames = 0; frames < 3000 && !cured(); ++frames) {
      harness.send(packets::tap_packet(packets::raw_frame(100)));
      harness.simulation.far_end().push(packets::raw_frame(100));
      harness.simulation.run_for(period);
    }
  }

  Remedy last_remedy() const { return harness.engine->recoveries().back().remedy; }

  Harness harness{{.chip = GetParam().starts_with("ax") ? "ax88179"
                           : GetParam() == "rtl8156"    ? "r8156"
                                                        : "r8153",
                   .variants = {GetParam()}}};
};

INSTANTIATE_TEST_SUITE_P(Chips, Remedies,
                         testing::Values("rtl8153a", "rtl8156", "ax88179", "ax88179a"),
                         [](const auto& test) { return test.param; });

TEST_P(Remedies, EachEndsInTrafficOnABusyLinkAndOnAQuietOne) {
  for (const auto period : {10ms, 1000ms}) {
    for (const auto& [kind, remedy] : {std::pair{FaultKind::stall, Remedy::clear_halt},
                                       {FaultKind::garbled_rx, Remedy::restart_mac},
                                       {FaultKind::garbled_rx_until_reset, Remedy::reset_device},
                                       {FaultKind::garbled_rx_until_replug, Remedy::reopen}}) {
      SCOPED_TRACE(testing::Message() << name_of(kind) << " at " << period.count() << " ms");
      harness.simulation.inject(kind);
      traffic_until_cured(kind, period);
      ASSERT_TRUE(harness.carries_traffic());
      EXPECT_EQ(last_remedy(), remedy);
      const std::uint64_t recoveries = harness.engine->counters().recoveries;
      harness.simulation.run_for(20s);
      EXPECT_EQ(harness.engine->counters().recoveries, recoveries);
    }
  }
}

TEST_P(Remedies, ARestartThatFindsNoLinkIsNotRepeated) {
  harness.source.before_operation = [this] {
    if (!harness.engine->recoveries().empty()) harness.simulation.unplug();
    return UsbStatus::ok;
  };
  harness.simulation.inject(FaultKind::garbled_rx);
  for (int i = 0; i < 100; ++i) {
    harness.simulation.far_end().push(packets::raw_frame(100));
    harness.simulation.run_for(100ms);
  }
  harness.source.before_operation = nullptr;
  harness.simulation.plug(1000);
  harness.simulation.run_for(3s);
  EXPECT_TRUE(harness.carries_traffic());
  EXPECT_EQ(last_remedy(), Remedy::restart_mac);
}

TEST_P(Remedies, ATransferThatWasCutShortIsForgottenAfterAReset) {
  // The next transfer ends in a timeout, with its data, which calls for a reset at once.
  harness.source.after_transfer = [this](Transfer& transfer) {
    if (transfer.actual > 60 && harness.engine->recoveries().empty()) {
      transfer.status = UsbStatus::timeout;
    }
  };
  EXPECT_FALSE(harness.carries_traffic());
  harness.simulation.run_for(20s);
  ASSERT_EQ(last_remedy(), Remedy::reset_device);
  ASSERT_TRUE(harness.carries_traffic());

  const std::size_t link_changes = harness.link_reports.size();
  harness.simulation.inject(FaultKind::stall);
  harness.simulation.run_for(1s);
  EXPECT_EQ(last_remedy(), Remedy::clear_halt);
  EXPECT_EQ(harness.link_reports.size(), link_changes);
}

TEST_P(Remedies, OneThatDoesNotHelpIsLogged) {
  log::set_level(log::Level::warning);
  testing::internal::CaptureStderr();
  harness.source.before_operation = [] { return UsbStatus::protocol_error; };
  harness.simulation.run_for(10s);
  const std::string at_first = testing::internal::GetCapturedStderr();
  testing::internal::CaptureStderr();
  harness.simulation.run_for(2h);
  const std::string later = testing::internal::GetCapturedStderr();
  harness.source.before_operation = nullptr;
  EXPECT_THAT(at_first, HasSubstr("resetting the adapter"));
  EXPECT_THAT(later, HasSubstr("did not help"));
  EXPECT_LT(std::ranges::count(at_first + later, '\n'), 25);
  harness.simulation.run_for(10s);
  EXPECT_TRUE(harness.carries_traffic());
}

}  // namespace
}  // namespace usbeth::engine
