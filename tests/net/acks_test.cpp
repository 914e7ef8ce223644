#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>
#include <set>

#include "delivered.hpp"

namespace usbeth::net {
namespace {

class Thinning : public testing::TestWithParam<packets::Spec> {
 protected:
  using Frames = std::vector<packets::Frame>;
  using Change = std::function<void(packets::Spec&)>;

  void SetUp() override {
    coalescer.set_thinning(true);
    delivered(coalescer, {ack(0)});
  }

  // The numbers wrap on the way.
  static packets::Frame ack(std::uint32_t number, const Change& change = [](packets::Spec&) {}) {
    packets::Spec spec = GetParam();
    spec.ack = 0xffffff00 + number;
    spec.id = static_cast<std::uint16_t>(number);
    change(spec);
    packets::Frame frame = packets::frame_of(spec);
    frame.resize(std::max<std::size_t>(frame.size(), 60), 0xaa);
    return frame;
  }

  void expect_kept(const Frames& batch, const Frames& kept) {
    const std::uint64_t before = coalescer.thinned();
    EXPECT_EQ(delivered(coalescer, batch), untouched(kept));
    EXPECT_EQ(coalescer.thinned() - before, batch.size() - kept.size());
  }
  void expect_all_kept(const Frames& batch) { expect_kept(batch, batch); }

  Coalescer coalescer;
};

INSTANTIATE_TEST_SUITE_P(Layouts, Thinning,
                         testing::Values(packets::Spec{}, packets::Spec{.ipv6 = true},
                                         packets::Spec{.tagged = true},
                                         packets::Spec{.options = {}}),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(Thinning, OnlyTheLastOfARunIsKeptWithItsWindow) {
  const auto last = ack(300, [](auto& spec) { spec.window = 9; });
  expect_kept({ack(100), ack(200), last}, {last});
  expect_kept({ack(400), ack(500)}, {ack(500)});
}

TEST_P(Thinning, FlowsAreKeptApart) {
  const auto other = [](std::uint32_t number) {
    return ack(number, [](auto& spec) { spec.port = 7; });
  };
  // The other flow's first one could be a duplicate.
  expect_kept({ack(1), other(2), ack(3), other(4), ack(5), other(6)}, {ack(5), other(2), other(6)});
}

TEST_P(Thinning, DuplicatesStayAndSoDoesWhatTheyRepeat) {
  expect_kept({ack(1), ack(2), ack(2), ack(2), ack(2), ack(3), ack(4)},
              {ack(2), ack(2), ack(2), ack(2), ack(4)});
  expect_all_kept({ack(4), ack(5)});
}

TEST_P(Thinning, AnAckThatRepeatsOneOnDataIsADuplicate) {
  expect_all_kept({ack(1, [](auto& spec) { spec.payload = 100; }), ack(1), ack(2)});
}

TEST_P(Thinning, LateOnesStay) { expect_all_kept({ack(5), ack(3), ack(4), ack(5), ack(6)}); }

TEST_P(Thinning, WhatSaysMoreIsNeitherDroppedNorOvertaken) {
  const auto option = [](const packets::Frame& bytes) {
    return [bytes](packets::Spec& spec) {
      spec.options.insert(spec.options.end(), bytes.begin(), bytes.end());
    };
  };
  std::vector<Change> changes{
      option({1, 1, 5, 10, 0, 0, 0, 1, 0, 0, 0, 2}),  // SACK
      option({254, 4, 0, 0}),
      [](auto& spec) { spec.options = {1, 1, 5, 10, 0, 0, 0, 1, 0, 0, 0, 2}; },
      [](auto& spec) { spec.traffic_class = 3; }, [](auto& spec) { spec.payload = 1; }};
  for (const int flag : {0x01, 0x02, 0x04, 0x08, 0x20, 0x40, 0x80}) {
    changes.emplace_back(
        [flag](auto& spec) { spec.flags = static_cast<std::uint8_t>(0x10 | flag); });
  }
  std::uint32_t at = 0;
  for (const Change& change : changes) {
    SCOPED_TRACE(at / 4);
    expect_all_kept({ack(at + 1), ack(at + 2, change), ack(at + 3, change), ack(at + 4)});
    at += 4;
  }
}

TEST_P(Thinning, ADamagedAckReplacesNothing) {
  auto damaged = ack(2);
  damaged[GetParam().transport() + 14] ^= 1;
  expect_all_kept({ack(1), damaged});
}

TEST_P(Thinning, OneIsKeptForEach64KiB) {
  Frames batch;
  for (std::uint32_t i = 1; i <= 50; ++i) batch.push_back(ack(i * 2896));
  expect_kept(batch, {batch[21], batch[43], batch[49]});
}

TEST_P(Thinning, NoneIsDroppedWhenItIsOff) {
  coalescer.set_thinning(false);
  expect_all_kept({ack(1), ack(2), ack(3)});
}

// What a sender acts on: each ACK that is a duplicate or has options, with the ACK before it.
std::vector<packets::Frame> loss_signals(const std::vector<packets::Frame>& written,
                                         std::size_t plain_size, std::size_t transport) {
  const auto number = [&](std::size_t i) {
    return load_be32(written[i], sizeof(VirtioHeader) + transport + tcp::ack);
  };
  std::vector<packets::Frame> signals;
  for (std::size_t i = 1; i < written.size(); ++i) {
    if (number(i) == number(i - 1) || written[i].size() != plain_size)
      signals.insert(signals.end(), {written[i - 1], written[i]});
  }
  return signals;
}

TEST_P(Thinning, UnderLossAndReorderingTheSenderLearnsTheSameInEachBatch) {
  std::mt19937 random(1);
  std::multimap<std::uint32_t, std::uint32_t> arrivals;  // of segments, by time
  for (std::uint32_t segment = 0; segment < 4000; ++segment) {
    constexpr std::array<std::uint32_t, 100> delays{40, 3};  // sent again, overtaken, or on time
    arrivals.emplace(segment + delays.at(random() % delays.size()), segment);
  }
  const auto signals = [](const Frames& written) {
    return loss_signals(written, sizeof(VirtioHeader) + ack(0).size(), GetParam().transport());
  };

  std::set<std::uint32_t> past_a_hole;
  std::uint32_t next = 0;
  Frames batch;
  Frames last = untouched({ack(0)});
  for (const auto& [time, segment] : arrivals) {
    for (past_a_hole.insert(segment); past_a_hole.erase(next) != 0;) ++next;
    const bool sack = segment > 2000 && !past_a_hole.empty();  // the first half does without
    batch.push_back(ack(next * 1000, [sack](packets::Spec& spec) {
      if (sack) spec.options.insert(spec.options.end(), {1, 1, 5, 10, 0, 0, 0, 1, 0, 0, 0, 2});
    }));
    if (random() % 16 != 0) continue;

    Frames all = untouched(batch);
    Frames kept = delivered(coalescer, std::exchange(batch, {}));
    for (Frames* frames : {&all, &kept}) frames->insert(frames->begin(), last.back());
    ASSERT_EQ(signals(kept), signals(all));
    ASSERT_EQ(kept.back(), all.back());
    last = all;
  }
  EXPECT_GT(coalescer.thinned(), 1000U);
}

TEST(Supersedes, NeedsEveryOtherByteToBeTheSame) {
  const auto earlier = packets::frame_of({.ack = 1});
  const Layout layout = find_layout(earlier);
  // The ID, the checksums, the ACK, the window, the urgent pointer and the timestamps may differ.
  const auto is_free = [](std::size_t at) {
    return at / 2 == 9 || at / 2 == 12 || (at >= 42 && at < 46) || (at >= 48 && at < 54) ||
           at >= 58;
  };
  for (std::size_t at = 0; at < earlier.size(); ++at) {
    auto later = packets::frame_of({.ack = 2});
    later[at] ^= 0x20;
    EXPECT_EQ(supersedes(later, earlier, layout), is_free(at)) << at;
  }
}

TEST(Supersedes, NeedsATimestampThatIsNotOlder) {
  const auto earlier = packets::frame_of({.ack = 1});
  auto later = packets::frame_of({.ack = 2});
  --later[61];
  EXPECT_FALSE(supersedes(later, earlier, find_layout(earlier)));
}

}  // namespace
}  // namespace usbeth::net
