#include <gmock/gmock.h>

#include "bench.hpp"

namespace usbeth::emu::test {
namespace {

class Ax88179 : public testing::Test, protected Running {
 protected:
  Ax88179() : Running({.chip = "ax88179"}) {}

  std::uint32_t rx_descriptor(const Frame& frame) {
    const Frame transfer = receive({frame}).at(0);
    return load_le32(transfer, transfer.size() - 8);
  }

  static Frame tso(const Frame& frame, std::uint32_t mss = 1460) {
    return join({words(static_cast<std::uint32_t>(frame.size()), mss), frame});
  }

  static Frame seeded(std::size_t payload) {
    return Packet{.payload = payload, .checksum = Checksum::seed}.frame();
  }
};

TEST(Ax88179PowerOn, HasTheValuesOfARealChipAndASilentPhy) {
  Bench bench({.chip = "ax88179", .usb = UsbSpeed::high});
  EXPECT_EQ(bench.mac(0x22, 2), hex("3900"));
  EXPECT_EQ(bench.mac(0x2e, 5), hex("07 9900 20 1f"));
  EXPECT_EQ(bench.mac(0x34, 2), hex("67 27"));
  EXPECT_EQ(bench.mac(0x10, 6), hex("000ec6881701"));
  EXPECT_EQ(bench.mii(3), 0);
  EXPECT_EQ(bench.mii(0x11), 0);
  bench.mac(0x26, hex("2000"));
  EXPECT_EQ(bench.mii(3), 0xc915);
  EXPECT_EQ(bench.mii(4), 0x05e1);
  EXPECT_NE(bench.mii(0x11), 0);
  bench.run_for(1s);
  EXPECT_EQ(bench.mii(0x11), 0xad02);
  EXPECT_EQ(bench.mac(0x02, 1), hex("42"));
}

TEST_F(Ax88179, PhyPagesAndTheMmdWindowAreSeparateFromTheStandardRegisters) {
  mii(0x1f, 5);
  mii(0, 0x0800);
  mii(1, 0x0680);
  EXPECT_EQ(mii(1), 0x0680);
  mii(0x1f, 0);
  EXPECT_EQ(mii(1), 0x796d);
  mii(13, 3);
  mii(14, 20);
  mii(13, 0x4003);
  EXPECT_EQ(mii(14), 0x0006);
}

TEST(Ax88179PowerOn, TheDriverMustWaitForThePhy) {
  for (const bool starts_clocks : {true, false}) {
    Running bench({.chip = "ax88179"});
    const auto sends_after = [&](Duration wait) {
      bench.mac(0x26, hex("0000")), bench.mac(0x26, hex("2000"));
      bench.run_for(wait);
      starts_clocks ? bench.mac(0x33, hex("03")) : bench.mii(4, 0x05e1);
      bench.device.set_configuration(bench.now, 1);
      bench.run_for(1s);
      return !bench.transmit(bench.record(plain_frame(60))).empty();
    };
    EXPECT_FALSE(sends_after(199ms));
    EXPECT_THAT(bench.device.violations().at(0).message, testing::HasSubstr("wait 200 ms"));
    EXPECT_TRUE(sends_after(200ms));
  }
}

TEST_F(Ax88179, SendingMustStopSoonAfterTheLinkGoes) {
  const Frame transfer = record(plain_frame(60));
  for (int outage = 0; outage < 2; ++outage) {
    device.plug(now, 1000), run_for(1s), device.plug(now, 0);
    transmit(transfer), run_for(1800ms), transmit(transfer);
  }
  EXPECT_EQ(kinds(), Kinds{});
  transmit(transfer);
  EXPECT_EQ(kinds(), Kinds{"missing-step"});
}

TEST_F(Ax88179, StallsTheRequestsOfLaterChipsAndStrayArguments) {
  EXPECT_EQ(write({0xc0, 0x2a, 0xfd, 1}, Frame(1)), UsbStatus::stall);
  EXPECT_EQ(write({0x40, 0x32, 3, 0}), UsbStatus::stall);
  EXPECT_EQ(write({0x40, 0x06, 1, 0}), UsbStatus::stall);
  EXPECT_EQ(write({0x40, 0x91, 0, 1}), UsbStatus::stall);
  EXPECT_EQ(kinds(), Kinds(4, "bad-request"));
}

TEST_F(Ax88179, StripsTagsWhenAsked) {
  const Frame frame = plain_frame(60);
  mac(0x2b, hex("10"));
  EXPECT_EQ(frames_in(receive({with_tag(frame, 5), frame}).at(0)), Frames(2, frame));
}

TEST_F(Ax88179, LogsDecodedWrites) {
  writes.clear();
  mac(0x2e, hex("07 2003 16 ff"));
  mii(4, 0x05e1);
  write({0x40, 0x91, 0, 0});
  EXPECT_EQ(writes, (std::vector<std::string>{"mac 0x002e/40 = 0xff16032007",
                                              "phy 0x0004/16 = 0x05e1", "request 0x0091"}));
}

TEST_F(Ax88179, EepromAndEfuseMayBeReadButNeverWritten) {
  mac(0x0a, hex("04"));
  EXPECT_EQ(mac(0x08, 3), hex("ffff 00"));
  EXPECT_EQ(read({0xc0, 5, 0, 64}, 64), Frame(64, 0xff));
  EXPECT_EQ(kinds(), Kinds{});
  mac(0x0a, hex("08"));
  write({0x40, 4, 0x43, 1}, hex("0000"));
  write({0x40, 5, 0, 64}, Frame(64));
  write({0x40, 9, 0, 0});
  EXPECT_EQ(kinds(), Kinds(4, "permanent-write"));
}

TEST_F(Ax88179, SendsSeveralRecordsFromOneTransfer) {
  const Frames frames{plain_frame(1514), plain_frame(61), plain_frame(98)};
  const Frame transfer =
      join({hex("ea05000000000000"), frames[0], hex("ffff"), hex("3d00000000000000"), frames[1],
            hex("ffffff"), hex("6200000000000000"), frames[2]});
  ASSERT_EQ(transfer.size(), 1702U);
  EXPECT_EQ(transmit(transfer), frames);
  EXPECT_EQ(counters().tx_records, 3U);
  EXPECT_EQ(kinds(), Kinds{});
}

TEST_F(Ax88179, ThePaddingFlagGoesWithOneByteAfterAWholePacket) {
  const Frame frame = plain_frame(1016);
  const Frame flagged = join({hex("f803000000800080"), frame});
  EXPECT_EQ(transmit(join({flagged, Frame(1)})), Frames{frame});
  EXPECT_EQ(transmit(join({record(frame), hex("0000000000800080")})), Frames{frame});
  EXPECT_EQ(kinds(), Kinds{});
  transmit(flagged);
  transmit(join({flagged, record(frame)}));
  transmit(join({words(60, 0x80008000), plain_frame(60), Frame(1)}));
  EXPECT_EQ(kinds(), Kinds(3, "bad-padding"));
}

TEST_F(Ax88179, PutsDescriptorsAndATrailerAfterTheFrames) {
  const Frame arp = plain_frame(60, broadcast_mac);
  const Frame tcp = Packet{.payload = 1460}.frame();
  const Frame transfer = receive({arp, tcp}).at(0);
  ASSERT_EQ(transfer.size(), 1600U);
  EXPECT_EQ(slice(transfer, 0, 62), join({hex("eeee"), arp}));
  EXPECT_EQ(slice(transfer, 64, 1516), join({hex("eeee"), tcp}));
  EXPECT_EQ(slice(transfer, 1584, 16), hex("00883e00 3008ec05 00000000 02003006"));
  EXPECT_EQ(receive({arp}).at(0).size(), 72U);
}

TEST_F(Ax88179, FlagsReceivedChecksums) {
  EXPECT_EQ(rx_descriptor(Packet{.tcp = false}.frame()) & 0xffff, 0x0824U);
  EXPECT_EQ(rx_descriptor(Packet{.ip = 6}.frame()) & 0xffff, 0x0850U);
  Frame frame = Packet{.payload = 101}.frame();
  frame.back() ^= 1;
  EXPECT_EQ(rx_descriptor(frame) & 0xffff, 0x0831U);
  frame[20] |= 0x20;  // a fragment now, and with a wrong IP checksum
  EXPECT_EQ(rx_descriptor(frame) & 0xffff, 0x0822U);
  mac(0x34, hex("00"));
  EXPECT_EQ(rx_descriptor(Packet{}.frame()) & 0xffff, 0x0820U);
}

TEST_F(Ax88179, KeepsTheFcsOnlyWhenAskedUnlessItIsThatVariant) {
  EXPECT_EQ(rx_descriptor(plain_frame(98)) >> 16, 100U);
  mac(0x0b, hex("8803"));
  EXPECT_EQ(rx_descriptor(plain_frame(98)) >> 16, 104U);
  const Frames with_fcs = receive({plain_frame(98)});
  Running stubborn({.chip = "ax88179", .variants = {"ax88179-fcs"}});
  EXPECT_EQ(stubborn.receive({plain_frame(98)}), with_fcs);
}

TEST_F(Ax88179, AnAggregateStaysBelowItsSizePlusTwoKibibytes) {
  mac(0x22, hex("7b81"));
  mac(0x2e, hex("07 ffff 12 ff"));
  const Frames transfers = receive(Frames(10, plain_frame(4100)), 20480);
  EXPECT_EQ(frames_in(transfers.at(0)).size(), 4U);
  EXPECT_EQ(kinds(), Kinds{});
  mac(0x2e, hex("07 0000 00 00"));
  EXPECT_EQ(receive(Frames(10, plain_frame(60))).size(), 10U);
}

TEST_F(Ax88179, InsertsTheChecksumsThatAreSwitchedOn) {
  const auto finishes = [&](Packet packet) {
    const Frames finished_frame{packet.frame()};
    packet.checksum = Checksum::seed;
    return transmit(record(packet.frame())) == finished_frame;
  };
  EXPECT_TRUE(finishes({.ip = 4, .payload = 101}));
  EXPECT_TRUE(finishes({.ip = 4, .tcp = false}));
  EXPECT_TRUE(finishes({.ip = 6}));
  EXPECT_FALSE(finishes({.ip = 6, .tcp = false})) << "off at power-on";
  mac(0x35, hex("67"));
  EXPECT_TRUE(finishes({.ip = 6, .tcp = false}));

  const Frame frame = seeded(100);
  EXPECT_EQ(transmit(join({words(0x80000000 | 154, 0), frame})), Frames{frame});
  EXPECT_EQ(transmit(record(with_tag(frame, 5))), Frames{with_tag(frame, 5)});
}

TEST_F(Ax88179, SegmentsTcpOverIpv4) {
  EXPECT_EQ(transmit(tso(seeded(2000))),
            (Frames{Packet{.payload = 1460, .flags = 0x10}.frame(),
                    Packet{.payload = 540, .segment_start = 1460, .segment_number = 1}.frame()}));
  EXPECT_EQ(kinds(), Kinds{});
  transmit(tso(Packet{.payload = 2000}.frame()));
  EXPECT_EQ(kinds(), Kinds{"bad-checksum-seed"});
}

TEST_F(Ax88179, RefusesToSegmentAnythingElse) {
  Frame wrong_ip_checksum = seeded(2000);
  wrong_ip_checksum[24] ^= 1;
  for (const Frame& frame :
       {Packet{.ip = 6, .payload = 2000}.frame(), Packet{.tcp = false, .payload = 2000}.frame(),
        Packet{.payload = 2000, .flags = 0x90}.frame(), with_tag(seeded(2000), 5),
        wrong_ip_checksum}) {
    EXPECT_EQ(transmit(tso(frame)), Frames{});
  }
  mac(0x35, hex("00"));
  EXPECT_EQ(transmit(tso(seeded(2000))), Frames{});
  EXPECT_EQ(counters().violations, 6U);
  EXPECT_EQ(kinds(), Kinds(5, "bad-offload")) << "IPv6 and the tag are worded alike";
}

TEST_F(Ax88179, ASegmentedRecordEndsItsTransferAndHasItsOwnLimit) {
  Frame before;
  while (before.size() < 16384) before = join({before, record(plain_frame(1016))});
  EXPECT_EQ(transmit(join({before, tso(seeded(16384 - 54))})).size(), 16U + 12);
  EXPECT_EQ(kinds(), Kinds{});
  transmit(tso(seeded(16385 - 54)));
  transmit(join({before, record(plain_frame(60)), tso(seeded(2002))}));
  transmit(join({tso(seeded(2002)), record(plain_frame(60))}));
  EXPECT_EQ(kinds(), Kinds(3, "transfer-too-long"));
}

}  // namespace
}  // namespace usbeth::emu::test
