// The emulator and the test itself allocate, so the packet path is driven here with neither.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include "datapath/receiver.hpp"
#include "datapath/tap_reader.hpp"
#include "datapath/tap_writer.hpp"
#include "datapath/transmitter.hpp"
#include "drivers/families.hpp"
#include "idle_transport.hpp"
#include "live_memory.hpp"
#include "packets/packets.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::datapath {
namespace {

TEST(PacketPath, AllocatesNothing) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()), 0);
  const Fd driver_end(ends[0]);
  const Fd stack_end(ends[1]);
  const Options options{.tx_urbs = 1};
  Counters counters;
  counters.probes.set_on(true);
  counters.probes.reset();
  IdleTransport transport;
  const auto chip = drivers::find_family("r8153").make(transport, {});
  net::SendQueue queue(1);
  TapReader reader(driver_end.get(), counters);
  TapWriter tap(driver_end.get(), options, counters);
  Receiver receiver(transport, *chip, tap, options, counters);
  Transmitter transmitter(transport, *chip, queue, options, counters);
  receiver.start();
  transmitter.start({.up = true, .mbit = 1000}, 1500);
  const auto outgoing = packets::tap_packet({.tagged = true, .payload = 50 * 1000}, 1000);
  const auto incoming = rtl8153_transfer(packets::segments_of({.payload = 20 * 1000}, 1000));
  packets::Frame scratch(1 << 16);

  const std::size_t before = total_allocations();
  for (int round = 0; round < 100; ++round) {
    ASSERT_GT(write(stack_end.get(), outgoing.data(), outgoing.size()), 0);
    reader.read(queue, {});
    while (queue.frames() != 0) {
      transmitter.pump({});
      transmitter.completed(*transport.out);
    }
    std::ranges::copy(incoming, transport.in->buffer.begin());
    transport.in->actual = incoming.size();
    receiver.completed(*transport.in);
    receiver.flush();
    ASSERT_GT(read(stack_end.get(), scratch.data(), scratch.size()), 20 * 1000);
  }
  EXPECT_EQ(total_allocations(), before);
  EXPECT_EQ(counters.tx.frames, 100U * 50);
}

}  // namespace
}  // namespace usbeth::datapath
