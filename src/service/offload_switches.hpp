// Decides which offloads the datapath uses: those that the command line allows, that are on in
// `ethtool -k` of the TAP, and that have not been found faulty.
#pragma once

#include <optional>

#include "datapath/datapath.hpp"
#include "netlink/ethtool.hpp"

namespace usbeth::service {

enum class Offload { aggregation, checksums, segmentation };

class OffloadSwitches {
 public:
  explicit OffloadSwitches(datapath::Datapath& datapath)
      : datapath_(datapath), allowed_(datapath.options()) {}

  void follow(const netlink::ActiveOffloads& tap) {
    // --no-gro only sets where this one starts.
    if (tap_ && tap_->gro != tap.gro) allowed_.coalesce_tcp = true;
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
    datapath::Options now = allowed_;
    now.chip_checksums &= tap.checksums;
    now.chip_segmentation &= tap.tso;
    now.coalesce_tcp &= tap.gro;
    now.coalesce_udp &= tap.gro;
    datapath_.set_offloads(now);
  }

  datapath::Datapath& datapath_;
  datapath::Options allowed_;
  std::optional<netlink::ActiveOffloads> tap_;
};

}  // namespace usbeth::service
