// One opening of an adapter: its transport, its chip, and the URBs that were made for it.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "engine/options.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::engine {

// Those of one endpoint that are neither in flight nor being worked on.
using IdleUrbs = std::vector<Transfer*>;

class Adapter {
 public:
  // Makes no request of the chip. Fills in the buffer mode, if it is left open.
  Adapter(std::unique_ptr<Transport> transport, const ChipFamily& family, Options& options);

  Transport& transport() { return *transport_; }
  Chip& chip() { return *chip_; }
  const ChipTraits& traits() const { return chip_->traits(); }
  IdleUrbs& idle_urbs(std::uint8_t endpoint);

  // Submits the URB in which the chip reports its link, unless that is in flight. Throws Fault.
  void listen_for_link();
  // Whether the link is up, if that finished URB says.
  std::optional<bool> link_reported_in(const Transfer& report) const;

  // Never throws. Should it fail, so does the next remedy, and a stronger one follows.
  void cancel_all();
  void clear_halts();
  // Stops the chip for its next driver. One that is not `healthy`, or does not answer, is reset:
  // the kernel's driver would wait for a hung chip for minutes.
  void stop(bool healthy);

 private:
  std::array<std::uint8_t, 3> endpoints() const {
    return {traits().tx_endpoint, traits().rx_endpoint, traits().link_endpoint};
  }

  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Chip> chip_;
  IdleUrbs rx_urbs_, tx_urbs_, link_urbs_;
};

}  // namespace usbeth::engine
