#include "net/outbound.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "packets/packets.hpp"

namespace usbeth::net {
namespace {

using packets::Frame;
using packets::Spec;

template <typename Edit>
std::optional<Outbound> inspect_edited(Frame& packet, Edit edit) {
  VirtioHeader header;
  std::memcpy(&header, packet.data(), sizeof header);
  edit(header);
  return Outbound::inspect(header, MutableBytes(packet).subspan(sizeof header));
}

std::optional<Outbound> inspect(Frame& packet) {
  return inspect_edited(packet, [](VirtioHeader&) {});
}

std::vector<Frame> cut_up(Outbound packet) {
  std::vector<Frame> frames;
  for (; packet.segments_left() != 0; packet.advance(1)) {
    packet.cut(1, [&](MutableBytes slice) {
      packet.finish_checksum(slice);
      frames.emplace_back(slice.begin(), slice.end());
    });
  }
  return frames;
}

TEST(Outbound, SegmentsAreWhatTheStackWouldHaveSentOneByOne) {
  for (unsigned kind = 0; kind < 16; ++kind) {
    for (const std::size_t payload : {1U, 1400U, 1401U, 4200U, 65000U}) {
      const Spec spec{.ipv6 = (kind & 1) != 0,
                      .udp = (kind & 2) != 0,
                      .tagged = (kind & 4) != 0,
                      .extension_header = (kind & 8) != 0,
                      .flags = 0x99,
                      .payload = payload};
      Frame packet = packets::tap_packet(spec, 1400);
      const Outbound outbound = inspect(packet).value();
      ASSERT_EQ(cut_up(outbound), packets::segments_of(spec, 1400)) << kind << " " << payload;
      EXPECT_EQ(outbound.is_plain(), !spec.tagged && !(spec.ipv6 && spec.extension_header));
    }
  }
}

TEST(Outbound, SegmentsShorterThanTheHeadersDoNotSpoilThem) {
  for (const std::size_t segment : {1U, 8U, 65U, 66U, 67U}) {
    Frame packet = packets::tap_packet({.payload = 300}, segment);
    EXPECT_EQ(cut_up(inspect(packet).value()), packets::segments_of({.payload = 300}, segment));
  }
}

TEST(Outbound, SliceOfSeveralSegmentsIsASmallerSuperFrame) {
  Frame packet =
      packets::tap_packet({.id = 7, .sequence = 0, .flags = 0x18, .payload = 9000}, 1000);
  Outbound outbound = inspect(packet).value();
  outbound.advance(2);
  ASSERT_EQ(outbound.segments_within(66 + 3999), 3U);
  Frame slice;
  outbound.cut(3, [&](Bytes bytes) { slice.assign(bytes.begin(), bytes.end()); });
  const Frame expected = packets::tap_packet({.id = 9, .sequence = 2000, .payload = 3000}, 1000);
  EXPECT_EQ(slice, Frame(expected.begin() + sizeof(VirtioHeader), expected.end()));
}

TEST(Outbound, SuperFrameFromAnotherCardGetsItsChecksums) {
  const Spec spec{.payload = 3000};
  Frame packet = packets::tap_packet(spec, 1000);
  packet[sizeof(VirtioHeader) + spec.transport() + 16] ^= 0x55;
  const auto outbound = inspect_edited(packet, [](VirtioHeader& header) { header.flags = 0; });
  EXPECT_EQ(cut_up(outbound.value()), packets::segments_of(spec, 1000));
}

TEST(Outbound, ChecksumInsideATunnelIsNotForTheChip) {
  Frame packet = packets::tap_packet({.udp = true, .payload = 200});
  const auto inner = [](VirtioHeader& header) { header.checksum_start += 50; };
  EXPECT_FALSE(inspect_edited(packet, inner).value().is_plain());
}

TEST(Outbound, RefusesHeadersThatContradictTheFrame) {
  using Edit = void (*)(VirtioHeader&);
  for (const Edit edit :
       std::initializer_list<Edit>{[](VirtioHeader& h) { h.checksum_start = 4000; },
                                   [](VirtioHeader& h) { h.checksum_start += 4; },
                                   [](VirtioHeader& h) { h.checksum_offset = 6; },
                                   [](VirtioHeader& h) { h.segment_size = 0; },
                                   [](VirtioHeader& h) { h.gso = VirtioHeader::Gso::tcp6; },
                                   [](VirtioHeader& h) { h.gso = VirtioHeader::Gso::udp; }}) {
    Frame packet = packets::tap_packet({.payload = 3000}, 1000);
    EXPECT_FALSE(inspect_edited(packet, edit));
  }
}

}  // namespace
}  // namespace usbeth::net
