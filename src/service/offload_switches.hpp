// Decides which offloads the engine uses: those that the command line allows, that are on in
// `ethtool -k` of the TAP, and that have not been found faulty.
#pragma once

#include <optional>

#include "engine/runner.hpp"
#include "netlink/ethtool.hpp"
#include "tap/tap_port.hpp"

namespace usbeth::service {

enum class Offload { aggregation, checksums, segmentation };

class OffloadSwitches {
 public:
  OffloadSwitches(engine::Runner& runner, tap::TapPort& port, bool coalesce)
      : runner_(runner), port_(port), allowed_(runner.snapshot().options), coalesce_(coalesce) {}

  bool coalesces() const { return coalesce_ && tap_.value_or(netlink::ActiveOffloads{}).gro; }

  void follow(const netlink::ActiveOffloads& tap) {
    // --no-gro only sets where this one starts.
    if (tap_ && tap_->gro != tap.gro) coalesce_ = true;
    tap_ = tap;
    apply();
  }

  void rule_out(Offload offload) {
    if (offload == Offload::aggregation) allowed_.tx_frames = 1;
    if (offload == Offload::checksums) allowed_.chip_checksums = false;
    if (offload == Offload::segmentation) allowed_.chip_segmentation = false;
    apply();
  }

 private:
  void apply() {
    const auto tap = tap_.value_or(netlink::ActiveOffloads{});
    engine::Options now = allowed_;
    now.chip_checksums &= tap.checksums;
    now.chip_segmentation &= tap.tso;
    runner_.to_engine([&port = port_, now, coalesce = coalesces()](engine::Engine& engine) {
      engine.set_offloads(now);
      port.set_coalescing(coalesce);
    });
  }

  engine::Runner& runner_;
  tap::TapPort& port_;
  engine::Options allowed_;
  bool coalesce_;
  std::optional<netlink::ActiveOffloads> tap_;
};

}  // namespace usbeth::service
