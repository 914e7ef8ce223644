// What the engine needs of a chip. Register calls block, and throw UsbError; framing calls only
// look at bytes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "usbeth/bytes.hpp"
#include "usbeth/error.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth {

// A maker's patch for a chip's built-in firmware, already checked.
struct Firmware {
  std::string version;
  std::vector<std::uint8_t> content;
  bool replaces_newer = false;  // even if the chip already runs this version or a later one
};

// With both a speed below gigabit and a duplex, nothing is negotiated. Otherwise they narrow what
// is offered.
struct LinkOptions {
  std::optional<unsigned> mbit;
  std::optional<bool> full_duplex;
  bool eee = false;
  // Negotiates among these alone, in place of the first two. From bit 0, as in ethtool: half and
  // full duplex at 10, at 100 and at 1000 Mbit/s; and mode_2500.
  std::optional<unsigned> modes;
  bool operator==(const LinkOptions&) const = default;
};

inline constexpr unsigned gigabit_mode = 0x20;                   // no chip does it at half duplex
inline constexpr unsigned all_link_modes = 0x0f | gigabit_mode;  // that every chip has
inline constexpr unsigned mode_2500 = 0x8000;

constexpr unsigned link_modes_up_to(unsigned mbit) {
  return all_link_modes | (mbit >= 2500 ? mode_2500 : 0);
}

constexpr unsigned modes_offered(const LinkOptions& options, unsigned modes = all_link_modes) {
  if (options.modes) return *options.modes & modes;
  if (options.mbit == 2500U) {
    modes &= mode_2500;
  } else if (options.mbit) {
    modes &= options.mbit == 10U ? 0x03U : options.mbit == 100U ? 0x0cU : 0x30U;
  }
  if (options.full_duplex) modes &= *options.full_duplex ? 0x2aU | mode_2500 : 0x15U;
  return modes;
}

// From gigabit up, a link cannot do without negotiation.
constexpr bool is_forced(const LinkOptions& options) {
  return !options.modes && options.mbit.value_or(1000) < 1000 && options.full_duplex.has_value();
}

// What is left empty, the chip's driver chooses. It throws OptionError for what it cannot do.
struct ChipOptions {
  std::optional<std::size_t> rx_urb_size;
  std::optional<std::size_t> tx_urb_size;
  std::optional<std::chrono::microseconds> rx_timer;
  bool flow_control = true;
  LinkOptions link;
  bool legacy_mode = false;  // for a chip that can also act as the one before it
  std::optional<Firmware> firmware;
};

// The text gives the reason alone; the command line adds its own name for the option.
class OptionError : public UsageError {
 public:
  enum class Option { rx_urb_size, tx_urb_size, rx_timer, legacy_mode, firmware, speed };
  OptionError(Option option, const std::string& reason) : UsageError(reason), option_(option) {}
  Option option() const { return option_; }

 private:
  Option option_;
};

struct MacSettings {
  MacAddress address{};
  unsigned mtu = 1500;
  bool promiscuous = false;  // multicast is always accepted: a TAP does not report its groups
  bool operator==(const MacSettings&) const = default;
};

struct LinkState {
  bool up = false;
  unsigned mbit = 0;
  bool full_duplex = false;
  bool operator==(const LinkState&) const = default;
};

struct RxFrame {
  Bytes bytes;            // without FCS
  bool verified = false;  // the chip found the IP and the TCP or UDP checksums right
};

struct RxFaults {
  std::size_t bad_frames = 0;  // the chip flagged them
  bool malformed = false;      // the rest of the transfer made no sense, and was abandoned
};

// What the chip itself counts.
struct ChipCounters {
  std::uint64_t rx_frames = 0;
  std::uint64_t rx_missed = 0;  // its FIFO was full
  std::uint64_t rx_errors = 0;
  std::uint64_t tx_frames = 0;
  std::uint64_t tx_errors = 0;
  std::uint64_t collisions = 0;
};

// What a bulk-OUT transfer holds. A record is one frame, or one super-frame for the chip to
// segment.
struct TxLoad {
  std::size_t length = 0;  // of the transfer
  std::size_t records = 0;
  std::size_t frames = 0;  // on the wire
  std::size_t bytes = 0;   // of those frames

  // `next` lies behind the others, and its length counts from the transfer's start too.
  void append(const TxLoad& next) {
    *this = {next.length, records + next.records, frames + next.frames, bytes + next.bytes};
  }
};

namespace net {
class TxSource;
}

// Lays out a chip's bulk-OUT transfers, for one period of traffic.
class Packer {
 public:
  virtual ~Packer() = default;
  // Fills one transfer. If a frame waits, it takes at least that one. What lies in `buffer` past
  // the returned length must stay as it is until the next call.
  virtual TxLoad pack(net::TxSource& source, MutableBytes buffer) = 0;
  // Frames that it has taken from the source, and keeps for the next transfer.
  virtual std::size_t held_frames() const { return 0; }
};

// What a chip's packer makes use of. Offloads are for untagged TCP and UDP.
struct TxFeatures {
  bool aggregates = false;  // several records in a transfer
  bool checksums = false;
  bool segments_ipv4 = false;
  bool segments_ipv6 = false;
};

// How long a chip gathers received frames before it ends a transfer. A longer wait costs less CPU.
enum class RxTimer {
  shortest,  // for requests and answers
  usual,     // as under Linux
  longest,   // enough to fill a transfer
};

struct ChipTraits {
  std::uint8_t rx_endpoint = 0;
  std::uint8_t tx_endpoint = 0;
  std::uint8_t link_endpoint = 0;
  std::size_t link_report_size = 0;
  std::size_t link_report_extra = 0;  // the bytes by which a report may be longer
  std::size_t rx_urb_size = 0;
  std::size_t tx_urb_size = 0;
  unsigned max_mtu = 1500;  // start() may change it
  TxFeatures tx;
  // holds_received_frames() rests on no shipping driver, and so proves nothing by itself.
  bool held_frames_are_a_guess = false;
};

// The order of calls: start, configure, then link_up, drain and link_down for each period of
// traffic, and stop. After a failure, start begins again.
class Chip {
 public:
  virtual ~Chip() = default;
  virtual const ChipTraits& traits() const = 0;

  // Brings the chip up and starts negotiation. Returns its own address, if it has a real one.
  virtual std::optional<MacAddress> start() = 0;
  // At any time, but the MTU only while the link is down.
  virtual void configure(const MacSettings& settings) = 0;
  virtual void stop() = 0;

  // What a report from the interrupt endpoint says. Only a hint to call read_link().
  virtual bool reports_link(Bytes report) const = 0;
  // Throws Error if the chip is in a state that only start() cures.
  virtual LinkState read_link() = 0;
  virtual void link_up(const LinkState& link) = 0;
  // link_up() starts with the shortest. A chip that cannot change it while frames flow does
  // nothing.
  virtual void set_rx_timer(RxTimer timer) = 0;
  // About once a second while the link is up: puts back what the chip has lost by itself.
  virtual void maintain() {}
  // Stops the receiver. Transmission has been cancelled; bulk IN is still queued.
  virtual void drain() = 0;
  // No transfer is queued any more.
  virtual void link_down() = 0;

  // Whether received frames wait in the chip. With URBs queued, that lasts only if it hangs.
  virtual bool holds_received_frames() = 0;
  // After link_down(), whether frames are still stuck on their way out.
  virtual bool holds_frames_to_send() { return false; }
  // Adds what has been counted since the last call. False if the chip keeps no counters. Some are
  // narrow, so call it about once a second.
  virtual bool add_counters(ChipCounters& /*totals*/) { return false; }

  // Appends the good frames of one bulk-IN transfer. Each is at least an Ethernet header long.
  virtual RxFaults split(Bytes transfer, std::vector<RxFrame>& frames) = 0;
  virtual std::unique_ptr<Packer> make_packer() const = 0;
};

}  // namespace usbeth
