#include <gtest/gtest.h>

#include "packets/packets.hpp"
#include "r8152/framing.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using packets::Frame;
using packets::from_hex;

// A 61-byte UDP frame at 0x18 and a 60-byte one at 0x78.
Frame two_records() {
  Frame transfer(184);
  store_le32(transfer, 0, 0x04480041);  // real chips set bits that mean nothing to us
  store_le32(transfer, 4, 0x00880000);
  store_le32(transfer, 0x60, 64);
  return transfer;
}

TEST(R8152Rx, FindsFramesWithoutTheirFcs) {
  const Frame transfer = two_records();
  std::vector<RxFrame> frames;
  EXPECT_FALSE(split(transfer, frames).malformed);
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].bytes.data(), &transfer[0x18]);
  EXPECT_EQ(frames[0].bytes.size(), 61U);
  EXPECT_EQ(frames[1].bytes.data(), &transfer[0x78]);
  EXPECT_EQ(frames[1].bytes.size(), 60U);

  frames.clear();
  EXPECT_FALSE(split(Bytes(transfer).first(24 + 65), frames).malformed);  // an unpadded end
  EXPECT_EQ(frames.size(), 1U);
}

TEST(R8152Rx, TrustsOnlyTheChecksumsThatTheChipChecked) {
  const auto verdict = [](std::uint32_t word1, std::uint32_t word2) {
    Frame transfer = two_records();
    store_le32(transfer, 4, word1);
    store_le32(transfer, 8, word2);
    std::vector<RxFrame> frames;
    split(transfer, frames);
    return frames.at(0).verified;
  };
  EXPECT_TRUE(verdict(0x40480000, 0x004005dc));   // from a real chip: TCP, with the UDP bit set
  EXPECT_FALSE(verdict(0x40080000, 0x006005dc));  // the same chip: neither TCP nor UDP
  EXPECT_FALSE(verdict(0x00480000, 0x00200000));
  EXPECT_FALSE(verdict(0x00480000, 0x00800000));
  EXPECT_TRUE(verdict(0x00900000, 0x00800000));  // IPv6 has no header checksum
}

TEST(R8152Rx, AbandonsATransferAtAnImpossibleLength) {
  for (const std::uint32_t length : {0U, 59U, 65U, 0x7fffU}) {
    Frame transfer = two_records();
    store_le32(transfer, 0x60, length);
    std::vector<RxFrame> frames;
    EXPECT_TRUE(split(transfer, frames).malformed) << length;
    EXPECT_TRUE(frames.empty());
  }
}

Frame descriptor_for(std::size_t length, const net::TxRecord& kind) {
  Frame record(8 + length);
  write_header(record, kind);
  record.resize(8);
  return record;
}

TEST(R8152Tx, DescriptorsNameTheOffload) {
  using enum net::TxOffload;
  EXPECT_EQ(descriptor_for(42, {}), from_hex("2a 00 00 c0 00 00 00 00"));
  EXPECT_EQ(descriptor_for(1514, {.offload = checksum, .transport_offset = 34}),
            from_hex("ea 05 00 c0 00 00 44 60"));
  EXPECT_EQ(
      descriptor_for(100, {.offload = checksum, .ipv6 = true, .udp = true, .transport_offset = 54}),
      from_hex("64 00 00 c0 00 00 6c 90"));
  EXPECT_EQ(
      descriptor_for(3055, {.offload = segment, .transport_offset = 34, .segment_size = 1460}),
      from_hex("ef 0b 88 d0 00 00 68 0b"));
}

TEST(R8152Tx, Ipv6SuperFrameLosesItsLengths) {
  Frame record = packets::tap_packet({.ipv6 = true, .payload = 3075 - 86}, 1440);
  record.erase(record.begin(), record.begin() + 2);
  ASSERT_EQ(load_be16(record, 8 + 70), 0x6748);
  write_header(record, {.offload = net::TxOffload::segment,
                        .ipv6 = true,
                        .transport_offset = 54,
                        .segment_size = 1440});
  EXPECT_EQ(Frame(record.begin(), record.begin() + 8), from_hex("03 0c d8 c8 00 00 40 0b"));
  EXPECT_EQ(load_be16(record, 8 + 70), 0x5b7b);
  EXPECT_EQ(load_be16(record, 8 + 18), 0);
}

}  // namespace
}  // namespace usbeth::drivers::r8152
