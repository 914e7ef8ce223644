// A network may lose a frame, but a broken offload fails every time. So a trial fails only if it
// fails three times running.
#include "selftest/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace usbeth::selftest {
namespace {

constexpr int tries = 3;
constexpr const char* no_checksums = "--no-checksum-offload";
constexpr const char* in_software = "on this chip usbeth does that in software";

Item passed(std::string detail) { return {.detail = std::move(detail)}; }
Item skipped(std::string why) { return {.verdict = Verdict::skip, .detail = std::move(why)}; }
Item failed(std::string detail, std::string option = "") {
  return {.verdict = Verdict::fail, .detail = std::move(detail), .option = std::move(option)};
}

// Sends frames of these lengths at once. Returns what went wrong, if anything.
std::string try_burst(const Fixture& fixture, const std::vector<std::size_t>& lengths) {
  const auto tag_of = [](Bytes frame) { return load_le64(frame, body_at); };
  std::vector<Frame> sent;
  std::map<std::uint64_t, std::size_t> open;
  for (const std::size_t length : lengths) {
    sent.push_back(fixture.partner.echo_frame(length));
    open[tag_of(sent.back())] = sent.size() - 1;
  }
  fixture.nic.send(as_packets(sent));

  std::string problem;
  std::size_t seen = 0;
  fixture.nic.wait(answer_timeout, [&] {
    for (const auto& received = fixture.nic.received(); seen < received.size(); ++seen) {
      const Bytes answer = received[seen].bytes;
      const auto found = answer.size() < body_at + 8 ? open.end() : open.find(tag_of(answer));
      if (found == open.end()) continue;
      const Bytes original = sent[found->second];
      open.erase(found);
      if (answer.size() != original.size()) {
        problem =
            fmt::format("a frame of {} bytes came back with {}", original.size(), answer.size());
      } else if (!std::ranges::equal(answer.subspan(body_at), original.subspan(body_at))) {
        problem = fmt::format("a frame of {} bytes came back changed", original.size());
      }
    }
    return open.empty();
  });
  if (!problem.empty() || open.empty()) return problem;
  return fmt::format("{} of {} frames did not come back, among them one of {} bytes", open.size(),
                     lengths.size(), lengths[open.begin()->second]);
}

std::string burst(const Fixture& fixture, const std::vector<std::size_t>& lengths) {
  std::string problem = try_burst(fixture, lengths);
  for (int i = 1; i < tries && !problem.empty(); ++i) problem = try_burst(fixture, lengths);
  return problem;
}

// One frame at a time, to rule out aggregation: every seventh length, and all whose transfer may
// end around a USB packet's boundary.
Item check_lengths(const Fixture& fixture) {
  std::size_t count = 0;
  for (std::size_t length = shortest_frame; length <= longest_frame; ++length) {
    if (length % 7 != 0 && (length + 40) % 512 > 40 && length > shortest_frame + 4) continue;
    if (const auto problem = burst(fixture, {length}); !problem.empty()) return failed(problem);
    ++count;
  }
  return passed(fmt::format("{} lengths from {} to {} bytes came back exactly, one by one", count,
                            shortest_frame, longest_frame));
}

// More than a transfer holds, and no more than a slow link's queue does.
std::vector<std::vector<std::size_t>> filling_bursts(const Fixture& fixture) {
  const std::size_t short_ones = fixture.nic.engine().link().mbit >= 1000 ? 500 : 60;
  return {std::vector(48, longest_frame), std::vector(short_ones, shortest_frame)};
}

Item check_tx_aggregation(const Fixture& fixture) {
  const engine::Engine& engine = fixture.nic.engine();
  if (!engine.traits().tx.aggregates) return skipped("this chip takes one frame per transfer");
  if (engine.options().tx_frames == 1) return skipped("turned off");
  auto bursts = filling_bursts(fixture);
  for (std::size_t length = shortest_frame; length <= longest_frame; ++length) {
    if ((length - shortest_frame) % 48 == 0) bursts.emplace_back();
    bursts.back().push_back(length);
  }
  fixture.logger.longest_out = 0;
  for (const auto& lengths : bursts) {
    const auto problem = burst(fixture, lengths);
    if (!problem.empty()) return failed("in a burst, " + problem, "--tx-frames 1");
  }
  return passed(fmt::format("every length, in transfers of up to {} bytes; the limit is {}",
                            fixture.logger.longest_out, engine.traits().tx_urb_size));
}

Item check_rx_aggregation(const Fixture& fixture) {
  fixture.logger.longest_in = 0;
  std::size_t most_frames = 0;
  for (const auto& lengths : filling_bursts(fixture)) {
    const auto problem = burst(fixture, lengths);
    if (!problem.empty()) return failed("in a burst, " + problem, "--rx-timer 1");
    most_frames = std::max(most_frames, fixture.nic.most_frames_per_transfer());
  }
  if (most_frames == 1) return skipped("no transfer held more than one frame");
  return passed(fmt::format("up to {} frames and {} bytes in a transfer; the buffer holds {}",
                            most_frames, fixture.logger.longest_in,
                            fixture.nic.engine().traits().rx_urb_size));
}

std::vector<Sample> single_frames() {
  std::vector<Sample> samples;
  for (const bool ipv6 : {false, true}) {
    for (const bool udp : {false, true}) samples.push_back({ipv6, udp, 1001});
  }
  return samples;
}

Item check_samples(const Fixture& fixture, const std::vector<Sample>& samples, const char* option) {
  std::vector<std::string> right;
  for (const Sample& sample : samples) {
    std::optional<bool> arrived = false;
    for (int i = 0; i < tries && arrived == false; ++i) arrived = fixture.partner.receives(sample);
    if (arrived == false) return failed(sample.name() + " does not arrive intact", option);
    if (arrived && std::ranges::count(right, sample.name()) == 0) right.push_back(sample.name());
  }
  if (right.empty()) return skipped("the far end takes no TCP connection; run iperf3 -s there");
  return passed(fmt::to_string(fmt::join(right, ", ")));
}

Item check_tx_checksum(const Fixture& fixture) {
  const engine::Engine& engine = fixture.nic.engine();
  if (!engine.options().chip_checksums) return skipped("turned off");
  if (!engine.traits().tx.checksums) return skipped(in_software);
  return check_samples(fixture, single_frames(), no_checksums);
}

Item check_tso(const Fixture& fixture) {
  const engine::Engine& engine = fixture.nic.engine();
  const engine::Options& options = engine.options();
  if (!options.chip_checksums || !options.chip_segmentation) return skipped("turned off");
  if (!engine.traits().tx.segments_ipv4) return skipped(in_software);
  // The longer one is more than any of the chips takes at once.
  std::vector<Sample> samples{{false, false, 40100, 1460}, {false, false, 1700, 536}};
  if (engine.traits().tx.segments_ipv6) samples.push_back({true, false, 40100, 1440});
  const auto saved = [&] { return engine.counters().tx.frames - engine.counters().tx.records; };
  const std::uint64_t before = saved();
  Item item = check_samples(fixture, samples, "--no-tso");
  if (item.verdict != Verdict::pass || saved() != before) return item;
  return skipped("at this link speed the chip is not asked to segment");
}

Item check_rx_checksum(const Fixture& fixture) {
  if (!fixture.nic.engine().options().chip_checksums) return skipped("turned off");
  std::size_t good = 0, verified = 0, bad = 0;
  for (const Received& frame : fixture.partner.good_and_bad(single_frames())) {
    const bool right = has_right_checksums(frame.bytes);
    if (frame.verified && !right) return failed("a wrong checksum is called right", no_checksums);
    ++(right ? good : bad);
    verified += frame.verified ? 1 : 0;
  }
  if (bad == 0) {
    return skipped("no wrong checksum came; use --peer or --far, with a port that repairs none");
  }
  return passed(fmt::format("{} of {} right checksums were verified, and none of {} wrong ones",
                            verified, good, bad));
}

}  // namespace

std::span<const Check> traffic_checks() {
  static constexpr auto checks = std::to_array<Check>({{"frame-lengths", check_lengths},
                                                       {"tx-aggregation", check_tx_aggregation},
                                                       {"rx-aggregation", check_rx_aggregation},
                                                       {"tx-checksum", check_tx_checksum},
                                                       {"rx-checksum", check_rx_checksum},
                                                       {"tso", check_tso}});
  return checks;
}

}  // namespace usbeth::selftest
