// The emulator and the test itself allocate, so the packet path is driven here with neither.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include "drivers/families.hpp"
#include "engine/outbox.hpp"
#include "engine/receiver.hpp"
#include "engine/transmitter.hpp"
#include "idle_transport.hpp"
#include "live_memory.hpp"
#include "packets/packets.hpp"
#include "tap/tap_port.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::engine {
namespace {

TEST(PacketPath, AllocatesNothing) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()), 0);
  const Fd driver_end(ends[0]);
  const Fd stack_end(ends[1]);
  Options options{.tx_urbs = 1};
  Counters counters;
  counters.probes.set_on(true);
  counters.probes.reset();
  Adapter adapter(std::make_unique<IdleTransport>(), drivers::find_family("r8153"), options);
  const auto& transport = static_cast<IdleTransport&>(adapter.transport());
  Outbox outbox(counters);
  tap::TapPort port(driver_end.get(), {});
  Receiver receiver(adapter, port, nullptr, options, counters);
  Transmitter transmitter(adapter, outbox.queue(), options, 1000, 1500, counters);
  receiver.submit();
  const auto outgoing = packets::tap_packet({.tagged = true, .payload = 50 * 1000}, 1000);
  const auto incoming = rtl8153_transfer(packets::segments_of({.payload = 20 * 1000}, 1000));
  packets::Frame scratch(1 << 16);

  const std::size_t before = total_allocations();
  for (int round = 0; round < 100; ++round) {
    ASSERT_GT(write(stack_end.get(), outgoing.data(), outgoing.size()), 0);
    outbox.read(port, {});
    while (outbox.queue().frames() != 0) {
      transmitter.send({});
      transmitter.completed(*transport.out);
      adapter.idle_urbs(transport.out->endpoint).push_back(transport.out);
    }
    std::ranges::copy(incoming, transport.in->buffer.begin());
    transport.in->actual = incoming.size();
    receiver.add(*transport.in);
    receiver.split(0);
    receiver.write(false, true);
    receiver.submit();
    ASSERT_GT(read(stack_end.get(), scratch.data(), scratch.size()), 20 * 1000);
  }
  EXPECT_EQ(total_allocations(), before);
  EXPECT_EQ(counters.tx.frames, 100U * 50);
}

}  // namespace
}  // namespace usbeth::engine
