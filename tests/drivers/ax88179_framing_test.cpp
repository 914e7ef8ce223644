#include <gtest/gtest.h>

#include "ax88179/framing.hpp"
#include "ax88179/native.hpp"
#include "packets/packets.hpp"

namespace usbeth::drivers::ax88179 {
namespace {

using packets::Frame;
using packets::from_hex;

// A 60-byte ARP frame and a 1514-byte TCP frame, then the given descriptors and trailer.
Frame two_slots_and(std::string_view tail) {
  Frame transfer = from_hex(tail);
  transfer.insert(transfer.begin(), 1584, 0);
  for (const std::size_t slot : {0U, 64U}) store_le16(transfer, slot, 0xeeee);
  return transfer;
}

struct AxSplit {
  explicit AxSplit(Bytes transfer) { faults = split(transfer, fcs, frames); }
  FcsDetector fcs;
  std::vector<RxFrame> frames;
  RxFaults faults;
};

TEST(Ax88179Rx, FindsFramesWithAndWithoutDummyDescriptors) {
  for (const char* tail :
       {"00 88 3e 00 30 08 ec 05 00 00 00 00 02 00 30 06",
        "00 88 3e 00 00 00 00 80 30 08 ec 05 00 00 00 80 00 00 00 00 04 00 30 06"}) {
    const Frame transfer = two_slots_and(tail);
    const AxSplit got(transfer);
    ASSERT_EQ(got.frames.size(), 2U);
    EXPECT_EQ(got.frames[0].bytes.data(), &transfer[2]);
    EXPECT_EQ(got.frames[0].bytes.size(), 60U);
    EXPECT_FALSE(got.frames[0].verified);
    EXPECT_EQ(got.frames[1].bytes.data(), &transfer[66]);
    EXPECT_EQ(got.frames[1].bytes.size(), 1514U);
    EXPECT_TRUE(got.frames[1].verified);
    EXPECT_EQ(got.faults.bad_frames, 0U);
  }
}

TEST(Ax88179Rx, StepsOverAFlaggedFrameAndDistrustsAFailedChecksum) {
  const Frame transfer = two_slots_and("00 88 3e 20 31 08 ec 05 00 00 00 00 02 00 30 06");
  const AxSplit got(transfer);
  EXPECT_EQ(got.faults.bad_frames, 1U);
  ASSERT_EQ(got.frames.size(), 1U);
  EXPECT_EQ(got.frames[0].bytes.data(), &transfer[66]);
  EXPECT_FALSE(got.frames[0].verified);
}

TEST(Ax88179Rx, TakesNothingFromATransferThatDoesNotAddUp) {
  for (const char* tail : {"00 88 2e 00 30 08 ec 05 00 00 00 00 02 00 30 06",
                           "00 88 3e 00 30 08 ec 05 00 00 00 00 09 00 30 06",
                           "00 88 3e 00 30 08 ec 05 00 00 00 00 02 00 30 f6", "00 00 00 00"}) {
    const AxSplit got(two_slots_and(tail));
    EXPECT_TRUE(got.faults.malformed) << tail;
    EXPECT_TRUE(got.frames.empty());
  }
  EXPECT_TRUE(AxSplit(Frame(3)).faults.malformed);
  EXPECT_FALSE(AxSplit(Frame()).faults.malformed);
}

TEST(Ax88179Rx, AcceptsAGapBeforeTheDescriptors) {
  const Frame transfer = two_slots_and("00 88 3e 00 30 08 dc 05 00 00 00 00 02 00 30 06");
  EXPECT_EQ(AxSplit(transfer).frames.size(), 2U);
}

TEST(Ax88179Rx, FcsIsRemovedOnlyUntilAFrameComesWithoutOne) {
  Frame with_fcs(32);
  with_fcs.insert(with_fcs.end(), {0xad, 0x55, 0x0a, 0x19});  // the CRC-32 of 32 zeros
  FcsDetector fcs;
  EXPECT_EQ(fcs.without_fcs(with_fcs).size(), 32U);
  EXPECT_EQ(fcs.without_fcs(Frame(60, 1)).size(), 60U);
  EXPECT_EQ(fcs.without_fcs(with_fcs).size(), 36U);
}

TEST(Ax88179Tx, HeadersHoldLengthSegmentSizeAndPadding) {
  const auto header = [](const Frame& record) { return Frame(record.begin(), record.begin() + 8); };
  Frame record(8 + 15994);
  write_header(record, {.offload = net::TxOffload::segment, .segment_size = 1448});
  EXPECT_EQ(header(record), from_hex("7a 3e 00 00 a8 05 00 00"));

  record.assign(1025, 0xff);
  write_header(MutableBytes(record).first(1024), {.offload = net::TxOffload::checksum});
  EXPECT_EQ(pad_lone_record(record, 1024), 1025U);
  EXPECT_EQ(header(record), from_hex("f8 03 00 00 00 80 00 80"));
  EXPECT_EQ(record.back(), 0);

  write_header(MutableBytes(record).first(8 + 61), {});
  EXPECT_EQ(header(record), from_hex("3d 00 00 80 00 00 00 00"));
}

TEST(Ax88179Native, TakesGoodFramesAndNothingFromATransferThatDoesNotAddUp) {
  const auto outcome = [](std::string_view tail) {
    Frame transfer = from_hex(tail);
    transfer.insert(transfer.begin(), 1584, 0);
    FcsDetector fcs;
    std::vector<RxFrame> frames;
    const RxFaults faults = native::split(transfer, fcs, frames);
    std::string text;
    for (const RxFrame& frame : frames) {
      text += std::to_string(frame.bytes.size()) + (frame.verified ? "v " : " ");
    }
    return text + std::to_string(faults.bad_frames) + (faults.malformed ? " malformed" : " bad");
  };
  EXPECT_EQ(outcome("00083c00 00000000 3008ea05 00000000 0200c600 00000000"), "60 1514v 0 bad");
  EXPECT_EQ(outcome("00083c80 00000000 3108ea05 00000000 0200c600 00000000"), "1514 1 bad");
  EXPECT_EQ(outcome("00083c00 00000000 3000ea05 00000000 0200c600 00000000"), "60 1 bad");
  EXPECT_EQ(outcome("00083400 00000000 3008ea05 00000000 0200c600 00000000"), "2 malformed");
  EXPECT_EQ(outcome("00083c00 00000000 3008ea05 00000000 0300c600 00000000"), "0 malformed");
}

TEST(NativeFraming, HeadersCarryAsixsCheckValueAndNeverBit31) {
  // 0x5ea + 0x5 = 0x5ef, of which seven bits are 0x6f; at bit 21 that is 0x0de00000.
  Frame record(8 + 1514);
  native::write_header(record);
  EXPECT_EQ(load_le32(record, 0), 0x0de005eaU);
}

}  // namespace
}  // namespace usbeth::drivers::ax88179
