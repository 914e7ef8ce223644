// What differs between chips: descriptors, registers and framing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "emu/core.hpp"
#include "emu/descriptors.hpp"
#include "emu/tx_engine.hpp"
#include "emu/usb_layout.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::emu {

// The settings that the registers select.
struct MacSettings {
  // The first essential step that is not done, worded as an instruction; empty when frames may
  // pass.
  std::string_view rx_missing_step;
  std::string_view tx_missing_step;
  bool rx_stopped_itself = false;  // so the missing step is no fault of the driver's

  MacAddress address{};
  bool accept_own = false;
  bool accept_all_unicast = false;
  bool accept_broadcast = false;
  std::uint64_t accept_multicast = 0;  // one bit for each value of multicast_hash()
  std::size_t max_rx_frame = 0;        // without FCS
  std::size_t max_tx_frame = 0;

  bool sends_pause = false;
  bool obeys_pause = false;

  // An aggregate closes at this size, or by its timer, and always stays below the limit.
  std::size_t aggregate_size = 0;
  std::size_t aggregate_limit = std::numeric_limits<std::size_t>::max();
  std::optional<Duration> aggregate_timer;
};

// How frames cross USB in one of the device's configurations.
class DataFunction {
 public:
  virtual ~DataFunction() = default;

  // Changes only with a vendor request or the link.
  virtual MacSettings settings() const = 0;
  // The interrupt endpoint's answer, valid until the next call.
  virtual Bytes link_report() = 0;

  // Appends a received frame, and completes the transfer after the last one.
  virtual void pack(Bytes frame, Aggregate& aggregate) = 0;
  virtual void finish(Aggregate& aggregate) = 0;

  // Gives the engine each record of a bulk-OUT transfer.
  virtual void unpack(Bytes transfer, TxEngine& engine) = 0;

  // Answers a request of the function's own class with its length, if it knows it.
  virtual std::optional<std::size_t> class_request(Setup /*setup*/, MutableBytes /*data*/) {
    return std::nullopt;
  }
};

struct CdcLimits {
  std::size_t segment = 1514;  // as in the descriptor
  std::size_t block = 16384;   // of NCM, both ways
};

// A chip, with the function of its vendor configuration.
class ChipModel : public DataFunction {
 public:
  virtual Descriptors descriptors() const = 0;
  virtual CdcLimits cdc_limits() const { return {}; }
  // A vendor request, in either direction. False stalls it.
  virtual bool vendor_request(Setup setup, MutableBytes data) = 0;
  // The PHY loses power, as the phy-off fault has it on this chip.
  virtual void stop_phy() = 0;
  // Whether clearing an endpoint's halt ends its protocol errors, or only a USB reset does.
  virtual bool clear_halt_ends_errors() const = 0;
  // Fills in the mode, EEE and patches.
  virtual void describe(ChipState& state) const = 0;

  virtual void on_configuration(bool /*is_class*/) {}
  virtual void on_link_change() {}
  virtual void on_alarm() {}
};

}  // namespace usbeth::emu
