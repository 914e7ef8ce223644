#include "../host/boards.hpp"
#include "trace/live_trace.hpp"

namespace usbeth::trace {
namespace {

TEST(Summariser, RemembersOnlySoManyUrbsAndEndpoints) {
  Summariser summariser;
  for (std::uint64_t id = 0; id < Summariser::most_in_flight + 5; ++id) summariser.add({.id = id});
  EXPECT_EQ(summariser.summary().totals().unseen_completions, 5U);
  for (unsigned bus = 1; bus < Summariser::most_endpoints; ++bus) {
    summariser.add({.endpoint = {bus}});
  }
  EXPECT_THROW(summariser.add({.endpoint = {9999}}), Error);
}

TEST(CpuEvent, GivesTheEndpointFromThePipe) {
  EXPECT_EQ(CpuEvent{.pipe = 3221258880}.endpoint(2).key(),
            (Endpoint{2, 2, true, 1, TransferType::bulk}.key()));
}

TEST(LiveTrace, SaysWhyEachSourceCannotBeHad) {
  const testing::FakeRoot root;
  testing::make_pi4(root);
  const auto refusal = [&](const char* port) {
    return testing::error_of(
        [&] { const LiveTrace recording(port, {Source::usbmon, Source::xhci}, root.files(), {}); });
  };
  EXPECT_THAT(refusal("2-9"), ::testing::HasSubstr("nothing is in USB port 2-9"));
  EXPECT_THAT(refusal("2-1"), ::testing::HasSubstr("modprobe usbmon"));
  const char* no_tracefs = ::geteuid() == 0 ? "mount -t tracefs" : "need root";
  EXPECT_THAT(refusal("2-1"), ::testing::HasSubstr(no_tracefs));

  // The same address on the other bus: only the slots can tell them apart.
  testing::add_adapter(root, "0000:01:00.0", "1-1", "eth2");
  EXPECT_THAT(refusal("2-1"), ::testing::HasSubstr("cannot tell port 2-1 from port 1-1"));
  root.file("/sys/kernel/debug/usb/xhci/0000:01:00.0/devices/01/name", "1-1");
  root.file("/sys/kernel/debug/usb/xhci/0000:01:00.0/devices/02/name", "2-1");
  EXPECT_THAT(refusal("2-1"), ::testing::HasSubstr(no_tracefs));
}

}  // namespace
}  // namespace usbeth::trace
