// Takes one adapter from the kernel's driver, with its interface's network settings.
//
//   Takeover takeover(families, request);          // checks, and clears up after a killed driver
//   options.index = takeover.vacate(loop, tap_journal); // then make the TAP
//   auto transport = takeover.source().open(loop); // the kernel's interface is gone by now
//   takeover.configure_tap(tap, mac, tap_journal);
//   ...                                            // close the transport and the TAP
//   tap_journal.undo();
//   takeover.hand_back();                          // or the destructor does
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "netlink/tap.hpp"
#include "takeover/inspection.hpp"
#include "takeover/lease_keeper.hpp"
#include "takeover/tap_keeper.hpp"
#include "undo/journal.hpp"
#include "usb/adapter_source.hpp"
#include "usb/link_power.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {

struct Request {
  usb::Selector selector;
  Consent consent;
  bool adopt = true;       // --no-adopt clears it
  bool carry_back = true;  // --no-carry-back clears it
  // The TAP's name, if there is to be one. Empty stands for the interface's own.
  std::optional<std::string> tap;
  bool sets_speed = false;      // by --speed or --duplex
  bool tap_came_first = false;  // it was made before the adapter came, and has its own settings
};

// The request's, narrowed to the adapter whose interface the TAP is named after, if there is one.
usb::Selector selector_of(const Request& request, std::span<const ChipFamily> families);

// Must last as long as the TAP, and end before it, once no frame moves any more.
struct TapUpkeep {
  // Takes the programs' sockets off the TAP at its end.
  struct Programs {
    ~Programs();
  };
  std::unique_ptr<Programs> programs;
  std::unique_ptr<TapKeeper> settings;
  std::unique_ptr<LeaseKeeper> lease;
};

class Takeover final : private AdapterSource {
 public:
  // Throws Error, with the remedy, unless exactly one adapter matches and can safely be taken.
  Takeover(std::span<const ChipFamily> families, const Request& request);
  ~Takeover() override { hand_back(); }  // NOLINT(bugprone-exception-escape): as ~Journal

  const ChipFamily& family() const { return *adapter_.family; }
  const ChipIdentity& identity() const { return identity_; }
  // These four are as they were found.
  const usb::Device& device() const { return adapter_.device; }
  const netlink::Link* interface() const { return found_ ? &found_->network.base.link : nullptr; }
  std::vector<netlink::Address> addresses() const;
  netlink::DriverTuning tuning() const { return found_ ? found_->tuning : netlink::DriverTuning{}; }
  // It carried a default route or an SSH connection.
  bool may_lock_out() const { return found_ && found_->users.any(); }
  // The gateways and SSH peers that it reached directly, as they are reached now.
  std::vector<netlink::NeighbourAddress> first_hops() const;

  // Empty if there is to be none.
  const std::string& tap_name() const { return tap_; }
  // Whether the TAP stays down if the interface was.
  bool tap_keeps_state() const { return request_.tap_came_first || (stands_in() && adopts_); }

  // Throws Error if the TAP is to get a larger MTU than that.
  void check_mtu(unsigned max_mtu) const;

  // Call it just before making the TAP. Unless that exists already, it frees the interface's name
  // and index, and returns the index. Otherwise it returns 0.
  int vacate(EventLoop& loop, undo::Journal& tap_journal);
  // The first open() writes the journal and detaches the kernel's driver.
  AdapterSource& source() { return *this; }

  // Gives the TAP the interface's MTU, addresses, routes and the rest, unless the request said not
  // to, and moves the programs' sockets. Call it after the first open(), and after giving the TAP
  // its address, `mac`. Throws Error if anything would be lost.
  TapUpkeep configure_tap(const netlink::Tap& tap, const MacAddress& mac, undo::Journal& journal);
  // Raised if that turns out later.
  const Alarm& alarm() const { return alarm_; }

  // Blocks until the interface is back, logs what it could not restore, and returns whether all
  // went well. An adapter that has been unplugged is no failure.
  bool hand_back();

 private:
  std::unique_ptr<Transport> open(EventLoop& loop) override;
  void lock_port();
  void inspect_interface();
  bool stands_in() const { return found_ && interface()->name == tap_; }
  bool carries_back() const {
    return request_.carry_back && found_ && (is_newcomer_ || stands_in());
  }
  undo::TakenAdapter journal_entry(std::optional<netlink::NetworkState> network,
                                   netlink::DriverTuning tuning) const;
  void write_journal();
  void begin_moving_programs();
  // Gives the adapter back over any of these, unless --force was given.
  void refuse_losses(const Strings& losses);
  netlink::NetworkState state_for_tap() const;
  bool adopt(const netlink::NetworkState& whole, int index);
  TapKeeper::Listener carry_back(netlink::Link given, bool whole);
  TapKeeper::Listener carry_lease_back(netlink::NetworkState own);

  Request request_;
  usb::Adapter adapter_;
  undo::Journal journal_;
  ChipIdentity identity_;
  std::string tap_;
  std::optional<Inspection> found_;  // if the adapter has an interface here
  Alarm alarm_{request_.consent.force};
  std::vector<usb::PowerSwitch> link_power_;
  log::RateLimit power_log_;
  std::string networkd_refusal_;
  bool adopts_;
  bool may_change_network_ = true;
  bool detached_ = false;
  bool moves_programs_ = false;  // the helper has begun
  bool is_newcomer_ = false;     // it came after the TAP, and nobody has set it up
  std::optional<usb::LibusbSource> source_;
};

}  // namespace usbeth::takeover
