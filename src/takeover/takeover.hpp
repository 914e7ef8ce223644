// Takes one adapter from the kernel's driver, with its interface's network settings.
//
//   Takeover takeover(families, request);          // checks, and clears up after a killed driver
//   options.index = takeover.vacate(loop);         // then make the TAP
//   auto transport = takeover.source().open(loop); // the kernel's interface is gone by now
//   takeover.configure_tap(mac, tap_journal);
//   ...                                            // close the transport and the TAP
//   tap_journal.undo();
//   takeover.hand_back();                          // or the destructor does
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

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
  bool tap_came_first = false;  // it was made before the adapter came, and has its own settings
};

// The request's, narrowed to the adapter whose interface the TAP is named after, if there is one.
usb::Selector selector_of(const Request& request, std::span<const ChipFamily> families);

// Must last as long as the TAP, and end before it.
struct TapUpkeep {
  std::unique_ptr<TapKeeper> settings;
  std::unique_ptr<LeaseKeeper> lease;
};

class Takeover final : private AdapterSource {
 public:
  // Throws Error, with the remedy, unless exactly one adapter matches and can safely be taken.
  Takeover(std::span<const ChipFamily> families, const Request& request);

  const ChipFamily& family() const { return *adapter_.family; }
  const ChipIdentity& identity() const { return identity_; }
  // These four are as they were found.
  const usb::Device& device() const { return adapter_.device; }
  const netlink::Link* interface() const { return network_ ? &network_->base.link : nullptr; }
  std::vector<netlink::Address> addresses() const;
  const std::optional<netlink::LinkModes>& link_modes() const { return link_modes_; }
  // It carried a default route or an SSH connection.
  bool may_lock_out() const { return users_.any(); }
  // The gateways and SSH peers that it reached directly, as they are reached now.
  std::vector<netlink::NeighbourAddress> first_hops() const;

  // Empty if there is to be none.
  const std::string& tap_name() const { return tap_; }
  // Whether the TAP stays down if the interface was.
  bool tap_keeps_state() const { return request_.tap_came_first || (stands_in() && adopts_); }

  // If the TAP is to have the interface's name, frees that and returns the index to go with it.
  // Otherwise returns 0.
  int vacate(EventLoop& loop);
  // The first open() writes the journal and detaches the kernel's driver.
  AdapterSource& source() { return *this; }

  // Gives the TAP the interface's MTU, addresses, routes and the rest, unless the request said not
  // to, and logs what it could not. Call it after the first open(), and after giving the TAP its
  // address, `mac`. Throws Error if the firewall would not apply to the TAP.
  TapUpkeep configure_tap(const MacAddress& mac, undo::Journal& journal);

  // Blocks until the interface is back, logs what it could not restore, and returns whether all
  // went well. An adapter that has been unplugged is no failure.
  bool hand_back() { return journal_.undo(); }

 private:
  std::unique_ptr<Transport> open(EventLoop& loop) override;
  void lock_port();
  void inspect_interface();
  bool stands_in() const { return network_ && network_->base.link.name == tap_; }
  undo::TakenAdapter journal_entry(std::optional<netlink::NetworkState> network) const;
  void write_journal();
  TapKeeper::Listener carry_back(netlink::Link given, bool whole);

  Request request_;
  usb::Adapter adapter_;
  undo::Journal journal_;
  ChipIdentity identity_;
  std::string tap_;
  std::optional<netlink::NetworkState> network_;
  netlink::InterfaceUsers users_;
  netlink::DriverTuning tuning_;
  std::optional<netlink::LinkModes> link_modes_;
  std::optional<netlink::network_manager::Profile> profile_;
  std::vector<usb::PowerSwitch> link_power_;
  log::RateLimit power_log_;
  bool adopts_;
  bool may_change_network_ = true;
  bool networkd_has_lease_ = false;
  bool is_newcomer_ = false;  // it came after the TAP, and nobody has set it up
  std::optional<usb::LibusbSource> source_;
};

}  // namespace usbeth::takeover
