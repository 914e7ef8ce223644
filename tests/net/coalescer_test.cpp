#include "net/coalescer.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "delivered.hpp"
#include "packets/packets.hpp"

namespace usbeth::net {
namespace {

using packets::Frame;
using packets::Spec;

std::vector<Frame> coalesce(const std::vector<Frame>& frames, bool verified = false) {
  Coalescer coalescer;
  return delivered(coalescer, frames, verified);
}

TEST(Coalescer, LeavesUdpAlone) {
  Coalescer coalescer;
  const auto datagrams = packets::segments_of({.udp = true, .payload = 1000}, 100);
  EXPECT_EQ(delivered(coalescer, datagrams, true), untouched(datagrams));
}

TEST(Coalescer, VouchesOnlyForLongDatagramsThatTheChipHasVerified) {
  Coalescer coalescer;
  coalescer.set_vouching(true);
  for (const bool ipv6 : {false, true}) {
    const Spec spec{.ipv6 = ipv6, .udp = true, .payload = 1200};
    const Frame datagram = packets::frame_of(spec);
    const Frame written = delivered(coalescer, {datagram}, true).at(0);
    // As the stack would hand it to a card that finishes checksums, but for the hint of a length.
    Frame expected = packets::tap_packet(spec);
    std::copy_n(written.begin() + 2, 2, expected.begin() + 2);
    EXPECT_EQ(written, expected);
    EXPECT_EQ(delivered(coalescer, {datagram}, false), untouched({datagram}));

    Frame padded = datagram;
    padded.push_back(1);
    Frame unsummed = datagram;
    store_be16(unsummed, spec.transport() + 6, 0);
    const std::vector others{padded, unsummed, packets::frame_of({.udp = true, .payload = 500})};
    EXPECT_EQ(delivered(coalescer, others, true), untouched(others));
  }
}

TEST(Coalescer, RebuildsTheSuperFrameThatWasSent) {
  for (unsigned kind = 0; kind < 4; ++kind) {
    const Spec spec{
        .ipv6 = (kind & 1) != 0, .tagged = (kind & 2) != 0, .flags = 0x18, .payload = 14001};
    EXPECT_EQ(coalesce(packets::segments_of(spec, 1400)),
              std::vector<Frame>{packets::tap_packet(spec, 1400)})
        << kind;
  }
}

// Accurate ECN counts the marked packets.
TEST(Coalescer, FramesWithACongestionMarkStayApart) {
  for (unsigned kind = 0; kind < 2; ++kind) {
    Spec spec{.ipv6 = kind != 0, .traffic_class = 3, .payload = 900};
    const auto marked = packets::segments_of(spec, 100);
    EXPECT_EQ(coalesce(marked, true), untouched(marked)) << kind;
    for (const int capable : {1, 2}) {
      spec.traffic_class = static_cast<std::uint8_t>(capable);
      auto frames = packets::segments_of(spec, 100);
      EXPECT_EQ(coalesce(frames, true).size(), 1U) << kind;
      frames[4] = marked[4];
      EXPECT_EQ(coalesce(frames, true).at(1), packets::tap_packet(marked[4])) << kind;
    }
  }
}

TEST(Coalescer, StopsAtTheLargestIpDatagram) {
  const auto written = coalesce(packets::segments_of({.payload = 50 * 1448}, 1448));
  ASSERT_EQ(written.size(), 2U);
  EXPECT_EQ(written[0].size(), sizeof(VirtioHeader) + 66 + 45 * 1448);
}

TEST(Coalescer, KeepsInterleavedFlowsApart) {
  const Spec a{.port = 1, .payload = 2000};
  const Spec b{.port = 2, .payload = 2000};
  const auto as = packets::segments_of(a, 1000);
  const auto bs = packets::segments_of(b, 1000);
  EXPECT_EQ(coalesce({as[0], bs[0], as[1], bs[1]}),
            (std::vector<Frame>{packets::tap_packet(a, 1000), packets::tap_packet(b, 1000)}));
}

TEST(Coalescer, FrameWithABadChecksumIsNeitherMergedNorMarkedGood) {
  for (const std::size_t damaged_byte : {24U, 500U}) {
    for (const std::size_t which : {0U, 1U}) {
      auto frames = packets::segments_of({.payload = 2000}, 1000);
      frames[which][damaged_byte] ^= 1;
      EXPECT_EQ(coalesce(frames), untouched(frames));
    }
  }
}

TEST(Coalescer, AnyOtherDifferenceInTheHeadersKeepsFramesApart) {
  const auto pair = packets::segments_of({.payload = 2000}, 1000);
  ASSERT_EQ(coalesce(pair, true).size(), 1U);
  for (std::size_t at = 0; at < 66; ++at) {
    if (at == 24 || at == 25 || at == 50 || at == 51) continue;  // the checksums
    auto frames = pair;
    frames[1][at] ^= 0x40;
    EXPECT_TRUE(std::ranges::is_permutation(coalesce(frames, true), untouched(frames))) << at;
  }
}

// Of a batch, the middle of each burst takes a shortcut.
TEST(Coalescer, ABatchGivesTheSameAsItsFramesOneByOne) {
  Coalescer whole;
  Coalescer single;
  const auto compare = [&](const std::vector<Frame>& frames, std::size_t unverified, bool trusted) {
    std::vector<RxFrame> batch;
    batch.reserve(frames.size());
    for (const Frame& frame : frames) batch.push_back({frame, batch.size() != unverified});
    whole.add(batch, trusted);
    for (const RxFrame& frame : batch) single.add(frame.bytes, frame.verified && trusted);
    return written_by(whole) == written_by(single);
  };
  for (unsigned kind = 0; kind < 4; ++kind) {
    Spec spec{.ipv6 = (kind & 1) != 0, .tagged = (kind & 2) != 0, .payload = 50 * 1400};
    // Runs end at 64 KiB, and at 64 segments.
    EXPECT_TRUE(compare(packets::segments_of(spec, 1400), 999, true)) << kind;
    spec.payload = 7000;
    EXPECT_TRUE(compare(packets::segments_of(spec, 100), 999, true)) << kind;
    spec.payload = 700;
    const auto burst = packets::segments_of(spec, 100);
    for (std::size_t at = 0; at < spec.headers() + 1; ++at) {
      for (const int bit : {0x01, 0x08, 0x40}) {
        auto frames = burst;
        frames[4][at] ^= static_cast<std::uint8_t>(bit);
        ASSERT_TRUE(compare(frames, 999, true) && compare(frames, 4, true) &&
                    compare(frames, 999, false))
            << kind << " " << at;
      }
    }
    auto padded = burst;
    padded[4].push_back(0);
    EXPECT_TRUE(compare(padded, 999, true)) << kind;
  }
}

TEST(Coalescer, TcpGoesLastUnlessAFrameCouldHideSome) {
  const Frame segment = packets::frame_of({.ipv6 = true, .payload = 100});
  const Frame datagram = packets::frame_of({.udp = true, .payload = 100});
  EXPECT_EQ(coalesce({segment, datagram}), untouched({datagram, segment}));
  Frame fragment = packets::frame_of({.payload = 100});
  fragment[14 + 6] = 0x20;
  for (const Frame& hidden :
       {fragment, packets::frame_of({.ipv6 = true, .extension_header = true, .payload = 100})}) {
    EXPECT_EQ(coalesce({segment, hidden}), untouched({segment, hidden}));
  }
}

TEST(Coalescer, RunEndsAtAPushedShortOrLongerSegment) {
  const auto run = [](std::initializer_list<std::pair<std::size_t, std::uint8_t>> segments) {
    std::vector<Frame> frames;
    Spec spec;
    for (const auto& [payload, flags] : segments) {
      spec.payload = payload;
      spec.flags = flags;
      frames.push_back(packets::frame_of(spec));
      spec.sequence += static_cast<std::uint32_t>(payload);
      ++spec.id;
    }
    return coalesce(frames).size();
  };
  EXPECT_EQ(run({{100, 0x10}, {100, 0x10}, {100, 0x10}}), 1U);
  EXPECT_EQ(run({{100, 0x18}, {100, 0x10}}), 2U);
  EXPECT_EQ(run({{100, 0x10}, {100, 0x18}, {100, 0x10}}), 2U);
  EXPECT_EQ(run({{100, 0x10}, {50, 0x10}, {50, 0x10}}), 2U);
  EXPECT_EQ(run({{100, 0x10}, {101, 0x10}}), 2U);
  EXPECT_EQ(run({{100, 0x10}, {0, 0x10}, {100, 0x10}}), 3U);  // none overtakes the bare ACK
}

TEST(Coalescer, NoDatagramOvertakesAFragment) {
  auto frames = packets::segments_of({.udp = true, .payload = 200}, 100);
  frames.insert(frames.begin() + 1, frames[0]);
  frames[1][20] = 0x20;
  EXPECT_EQ(coalesce(frames), untouched(frames));
}

TEST(Coalescer, FixedIdsMergeOnDatagramsThatCannotBeFragmented) {
  EXPECT_EQ(coalesce({packets::frame_of({.id = 0, .sequence = 0, .payload = 100}),
                      packets::frame_of({.id = 0, .sequence = 100, .payload = 100})})
                .size(),
            1U);
}

TEST(Coalescer, TruncatedFramesPassUntouched) {
  const Frame whole = packets::frame_of({.ipv6 = true, .tagged = true, .payload = 10});
  for (std::size_t length = 14; length < whole.size(); ++length) {
    const std::vector frames(2, Frame(whole.data(), whole.data() + length));
    EXPECT_EQ(coalesce(frames, true), untouched(frames));
  }
}

}  // namespace
}  // namespace usbeth::net
