#include <gtest/gtest.h>

#include "bench.hpp"

namespace usbeth::emu::test {
namespace {

class Rtl8153 : public testing::Test, protected Running {
 protected:
  Rtl8153() : Running({.chip = "r8153"}) {}

  // The protocol bits of word 1 and the failure bits of word 2.
  std::pair<unsigned, unsigned> rx_verdict(const Frame& frame) {
    const Frame transfer = receive({frame}).at(0);
    return {load_le32(transfer, 4) >> 16 & 0xd8, load_le32(transfer, 8) >> 16 & 0xe0};
  }

  static Frame tso(const Packet& packet, std::uint32_t mss) {
    const Frame frame = packet.frame();
    const std::size_t word0 = (packet.ip == 4 ? 0xd0000000 : 0xc8000000) | packet.l4() << 18;
    return join({words(static_cast<std::uint32_t>(word0 | frame.size()), mss << 17), frame});
  }
};

TEST(Rtl8153PowerOn, TellsItsVersionUnconfiguredAndIsOutOfBand) {
  Bench bench({.chip = "r8153"});
  bench.pla(0xe612, 2, 0);
  EXPECT_EQ(bench.pla(0xe612, 2), 0x5c30U);
  EXPECT_EQ(bench.pla(0xe84f, 1), 0xb2U);
  EXPECT_EQ(bench.read({0xc0, 5, 0xd000, 0x100}, 8), hex("00e04c815301 0000"));
  EXPECT_EQ(Bench({.variants = {"rtl8156"}}).pla(0xe612, 2), 0x7410U);
  EXPECT_EQ(Bench({.variants = {"rtl8153-unknown"}}).pla(0xe612, 2), 0x7cf0U);
}

TEST_F(Rtl8153, HonoursByteLanesAndSpaces) {
  write({0x40, 5, 0xf800, 0x1ff}, Frame(12, 0x11));
  writes.clear();
  write({0x40, 5, 0xf800, 0x13c}, Frame(12, 0x22));
  usb(0xf800, 4, 0x33333333);
  EXPECT_EQ(read({0xc0, 5, 0xf800, 0x100}, 12), hex("11112222 22222222 22221111"));
  write({0x40, 5, 0xe810, 0x188}, hex("00000010"));
  EXPECT_EQ(pla(0xe813, 1), 0x10U) << "the reset clears the enable bits";
  EXPECT_EQ(pla(0xe813, 1), 0U) << "and then itself";
  EXPECT_EQ(writes,
            (std::vector<std::string>{"pla 0xf802/16 = 0x2222", "pla 0xf804/32 = 0x22222222",
                                      "pla 0xf808/16 = 0x2222", "usb 0xf800/32 = 0x33333333",
                                      "pla 0xe813/8 = 0x10"}));
}

TEST_F(Rtl8153, ReachesThePhyAndItsSramThroughTheWindow) {
  EXPECT_EQ(pla(0xe908, 2), 0x0073U);
  EXPECT_EQ(mii(5), 0xcde1);
  EXPECT_EQ(mii(10), 0x3800);
  writes.clear();
  pla(0xb436, 2, 0x8045);
  pla(0xb438, 2, 0x1234);
  pla(0xb436, 2, 0x8046);
  EXPECT_EQ(pla(0xb438, 2), 0U);
  pla(0xb436, 2, 0x8045);
  EXPECT_EQ(pla(0xb438, 2), 0x1234U);

  pla(0xe86c, 2, 0xb000);
  pla(0xb820, 2, 0x0010);
  EXPECT_EQ(pla(0xb800, 2), 0U);
  EXPECT_EQ(pla(0xb800, 2), 0x0040U);
  EXPECT_EQ(writes,
            (std::vector<std::string>{"sram 0x8045/16 = 0x1234", "phy 0xb820/16 = 0x0010"}));
  pla(0xb820, 2, 0);
  EXPECT_EQ(pla(0xb800, 2), 0x0040U);
  EXPECT_EQ(pla(0xb800, 2), 0U);
}

TEST_F(Rtl8153, EnablingTheMacDuringItsResetIsLost) {
  pla(0xe813, 1, 0x10), pla(0xe813, 1, 0x0c);
  EXPECT_EQ(kinds(), Kinds{"missing-step"});
  run_for(100ms);
  EXPECT_EQ(pla(0xe813, 1), 0U);
  pla(0xe813, 1, 0x0c);
  EXPECT_EQ(pla(0xe813, 1), 0x0cU);
}

TEST_F(Rtl8153, ThePhyTakesTimeToResetAndDozesWithoutALink) {
  mii(0, 0x9200);
  EXPECT_EQ(mii(0), 0x9000);
  EXPECT_EQ(mii(0), 0x1000);
  phy(0xa430, 4);
  EXPECT_EQ(pla(0xe000, 2), 0U);
  phy(0xa430, 0);
  EXPECT_EQ(pla(0xe000, 2), 0x100U);
}

TEST(Rtl8153BringUp, AWrongValueOrOrderIsAMissingStep) {
  const std::vector<std::function<void(Bench&)>> mistakes{
      [](Bench& b) { b.usb(0xcbf8, 2, 2); }, [](Bench& b) { b.usb(0xd4b0, 1, 1); },
      [](Bench& b) { b.pla(0xe8de, 2, 0x8000); },
      [](Bench& b) { b.pla(0xe84f, 1, 0x80), b.pla(0xe84f, 1, 0); }};
  for (const auto& mistake : mistakes) {
    Running bench({.chip = "r8153"});
    mistake(bench);
    bench.transmit(bench.record(plain_frame(60)));
    bench.run_for(2s);
    EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))), Frames{});
    EXPECT_EQ(bench.kinds(), Kinds{"missing-step"});
  }
}

TEST_F(Rtl8153, ALongTransferHoldsAtMost16Records) {
  const auto of = [&](std::size_t count, const Frame& one) {
    Frame transfer;
    while (count-- != 0) transfer.insert(transfer.end(), one.begin(), one.end());
    return transfer;
  };
  transmit(of(128, record(plain_frame(120))));
  transmit(of(16, tso({.payload = 9002, .checksum = Checksum::seed}, 1460)));
  EXPECT_EQ(kinds(), Kinds{});
  transmit(of(129, record(plain_frame(120))));
  transmit(of(17, record(plain_frame(1000))));
  EXPECT_EQ(kinds(), Kinds(2, "transfer-too-long"));
}

TEST_F(Rtl8153, MalformedRequestsAreViolations) {
  EXPECT_EQ(write({0x40, 5, 0xc012, 0x133}, Frame(4)), UsbStatus::stall);
  EXPECT_EQ(write({0x40, 5, 0xc010, 0x133}, Frame(2)), UsbStatus::stall);
  EXPECT_EQ(write({0x40, 5, 0xc010, 0x100}, Frame(4)), UsbStatus::stall);
  EXPECT_EQ(read({0xc0, 5, 0xfffc, 0x100}, 8), Frame{});
  EXPECT_EQ(kinds(), Kinds(4, "bad-request"));
}

TEST_F(Rtl8153, GuardedRegistersAreViolations) {
  pla(0xdd02, 2, 0x807d);
  EXPECT_EQ(kinds(), Kinds{});
  pla(0xdd02, 2, 0x007d);
  pla(0xc000, 4, 0x12345678);
  EXPECT_EQ(pla(0xc000, 4), 2U);
  usb(0xd432, 2, 1875);
  EXPECT_EQ(kinds(), (Kinds{"permanent-write", "locked-register", "reserved-register"}));
}

TEST_F(Rtl8153, PacksRecordsWithDescriptorFcsAndRemovedTag) {
  const Frame udp = join({hex("020000000001 020000000002 0800 4500002f 00014000 4011b6b9 c0000202"
                              "c0000201 03e807d0 001be3b0"),
                          Frame(19, 0x41)});
  const Frame arp = join({hex("ffffffffffff 020000000002 0806 00010800 06040001 020000000002"
                              "c0000202 000000000000 c0000201"),
                          Frame(18)});
  const Frame transfer = receive({udp, with_tag(arp, 0xa064)}).at(0);
  ASSERT_EQ(transfer.size(), 184U);
  EXPECT_EQ(load_le32(transfer, 0x00), 0x04480000U | 65) << "ignored bits are not zero";
  EXPECT_EQ(load_le32(transfer, 0x04) & 0xffffff, 0x880000U);
  EXPECT_EQ(slice(transfer, 0x18, 65), join({udp, hex("55ca0f2e")}));
  EXPECT_EQ(load_le16(transfer, 0x60), 64);
  EXPECT_EQ(load_le32(transfer, 0x64) & 0xffffff, 0x0164a0U);
  EXPECT_EQ(slice(transfer, 0x78, 64), join({arp, hex("ba9693c5")}));

  pla(0xe854, 2, 0);
  EXPECT_EQ(frames_in(receive({with_tag(arp, 5)}).at(0)), Frames{with_tag(arp, 5)});
}

TEST_F(Rtl8153, FlagsReceivedChecksums) {
  using Verdict = std::pair<unsigned, unsigned>;
  EXPECT_EQ(rx_verdict(Packet{}.frame()), Verdict(0x48, 0x40));
  EXPECT_EQ(rx_verdict(Packet{.ip = 6, .tcp = false}.frame()), Verdict(0x90, 0x20));
  EXPECT_EQ(rx_verdict(Packet{.checksum = Checksum::seed}.frame()), Verdict(0x48, 0x60));
  Frame frame = Packet{.tcp = false}.frame();
  store_be16(frame, 40, 0);
  EXPECT_EQ(rx_verdict(frame), Verdict(0x88, 0x20));
  frame[24] ^= 1;
  EXPECT_EQ(rx_verdict(frame), Verdict(0x88, 0xa0));
}

TEST_F(Rtl8153, AggregationCanBeSwitchedOff) {
  usb(0xd406, 2, 0x0010);
  EXPECT_EQ(receive(Frames(5, plain_frame(60))).size(), 5U);
}

TEST_F(Rtl8153, OnlyTheBufferResetDiscardsAHalfBuiltTransfer) {
  queue_in();
  far_end.push(plain_frame(60));
  run_for(10us);
  pla(0xe813, 1, 0x10);
  EXPECT_EQ(counters().drops.rx_flushed, 0U);
  usb(0xd4b0, 1, 0);
  EXPECT_EQ(counters().drops.rx_flushed, 1U);
}

TEST_F(Rtl8153, SegmentsIpv4AndSendsTheRecordAfterIt) {
  const Frame frame = Packet{.payload = 3001, .checksum = Checksum::seed}.frame();
  ASSERT_EQ(load_be16(frame, 50), 0x8fd7);
  const Frames sent = transmit(
      join({hex("ef0b88d0 0000680b"), frame, Frame(1), hex("2a0000c0 00000000"), plain_frame(42)}));
  ASSERT_EQ(sent.size(), 4U);
  // The IP length, ID and checksum, the sequence number, the flags and the TCP checksum.
  const auto fields = [](const Frame& f) {
    return join(
        {slice(f, 16, 4), slice(f, 24, 2), slice(f, 38, 4), slice(f, 47, 1), slice(f, 50, 2)});
  };
  EXPECT_EQ(fields(sent[0]), hex("05dc 0100 b018 00001000 10 3b50"));
  EXPECT_EQ(fields(sent[1]), hex("05dc 0101 b017 000015b4 10 e248"));
  EXPECT_EQ(fields(sent[2]), hex("0079 0102 b579 00001b68 18 39ae"));
  EXPECT_EQ(kinds(), Kinds{});
}

TEST_F(Rtl8153, SegmentsIpv6OnTheSuppliedSeed) {
  Packet packet{.ip = 6, .payload = 3001, .checksum = Checksum::seed_without_length};
  ASSERT_EQ(load_be16(packet.frame(), 70), 0x5b7b);
  const Frame last = Packet{.ip = 6, .payload = 121, .segment_start = 2880}.frame();
  EXPECT_EQ(transmit(join({hex("030cd8c8 0000400b"), packet.frame()})).at(2), last);
  EXPECT_EQ(kinds(), Kinds{});

  packet.checksum = Checksum::seed;
  EXPECT_NE(transmit(tso(packet, 1440)).at(2), last);
  EXPECT_EQ(kinds(), Kinds{"bad-checksum-seed"});
}

TEST_F(Rtl8153, InsertsChecksumsAndTags) {
  Frame tcp = Packet{.payload = 1460, .checksum = Checksum::seed}.frame();
  store_be16(tcp, 24, 0);
  EXPECT_EQ(transmit(join({hex("ea0500c0 00004460"), tcp})),
            Frames{Packet{.payload = 1460}.frame()});
  const Frame udp =
      Packet{.ip = 6, .tcp = false, .payload = 38, .checksum = Checksum::seed}.frame();
  EXPECT_EQ(transmit(join({hex("640000c0 a0646d90"), udp})),
            Frames{with_tag(Packet{.ip = 6, .tcp = false, .payload = 38}.frame(), 0xa064)});
  EXPECT_EQ(transmit(record(tcp)), Frames{tcp}) << "nothing unless asked";
  EXPECT_EQ(kinds(), Kinds{});
  transmit(join({hex("ea0500c0 00004460"), Packet{.payload = 1460}.frame()}));
  EXPECT_EQ(kinds(), Kinds{"bad-checksum-seed"});
}

TEST_F(Rtl8153, OffloadFlagsMustFitTheFrame) {
  const Frame tcp = Packet{.payload = 1460, .checksum = Checksum::seed}.frame();
  for (const char* header : {"ea0500c0 00004c60",     // another offset
                             "ea0500c0 000044a0",     // UDP
                             "ea0500c0 00004450",     // IPv6
                             "ea0588d0 0000686b",     // segmentation with checksum flags
                             "ea0588c8 0000680b",     // segmentation of IPv6
                             "ea0588d0 00000000"}) {  // segments of no size
    EXPECT_EQ(transmit(join({hex(header), tcp})), Frames{}) << header;
  }
  EXPECT_EQ(kinds(), Kinds(6, "bad-offload"));
}

TEST_F(Rtl8153, ALongSegmentedFrameHasAtMost16Segments) {
  pla(0xe615, 1, 0xc0);
  const auto of = [](std::size_t size, std::uint32_t mss) {
    return tso({.payload = size - 54, .checksum = Checksum::seed}, mss);
  };
  EXPECT_EQ(transmit(of(32768, 2047)).size(), 16U);
  EXPECT_EQ(transmit(of(16384, 536)).size(), 31U);
  EXPECT_EQ(kinds(), Kinds{});
  transmit(of(32769, 2047));
  transmit(of(54 + 16 * 1460 + 1, 1460));
  EXPECT_EQ(kinds(), Kinds(2, "transfer-too-long"));
}

TEST_F(Rtl8153, KeepsATally) {
  transmit(record(plain_frame(60)));
  receive({plain_frame(60), plain_frame(60), plain_frame(60, broadcast_mac)});
  const Frame tally = read({0xc0, 5, 0xe890, 0x100}, 64);
  EXPECT_EQ(load_le64(tally, 0), 1U);
  EXPECT_EQ(load_le64(tally, 8), 3U);
  EXPECT_EQ(load_le64(tally, 40), 2U);
  EXPECT_EQ(load_le64(tally, 48), 1U);
  pla(0xe800, 2, 1);
  EXPECT_EQ(read({0xc0, 5, 0xe890, 0x100}, 64), Frame(64));
}

}  // namespace
}  // namespace usbeth::emu::test
