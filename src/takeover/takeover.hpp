// Takes one adapter from the kernel's driver, with its interface's network settings.
//
//   Takeover takeover(families, request);          // checks, and clears up after a killed driver
//   auto transport = takeover.source().open(loop); // the kernel's interface goes away
//   takeover.configure_tap(name, tap_journal);
//   ...                                            // close the transport and the TAP
//   tap_journal.undo();
//   takeover.hand_back();                          // or the destructor does
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "takeover/lease_keeper.hpp"
#include "undo/journal.hpp"
#include "usb/adapter_source.hpp"
#include "usb/link_power.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {

struct Request {
  usb::Selector selector;
  bool force = false;  // --force
  bool adopt = true;   // --no-adopt clears it
};

class Takeover final : private AdapterSource {
 public:
  // Throws Error, with the remedy, unless exactly one adapter matches and can safely be taken.
  Takeover(std::span<const ChipFamily> families, const Request& request);

  const ChipFamily& family() const { return *adapter_.family; }
  const ChipIdentity& identity() const { return identity_; }
  // These three are as they were found.
  const usb::Device& device() const { return adapter_.device; }
  const netlink::Link* interface() const { return network_ ? &network_->base.link : nullptr; }
  std::vector<netlink::Address> addresses() const;
  // It carried a default route or an SSH connection, and is taken by force.
  bool may_lock_out() const { return may_lock_out_; }

  // The first open() writes the journal and detaches the kernel's driver.
  AdapterSource& source() { return *this; }

  // Gives the TAP the interface's MTU, addresses, routes and the rest, unless the request said not
  // to, and logs what it could not. Call it after the first open() and after setting the TAP's MAC
  // address. Keep the result, which may be null, for as long as the TAP.
  std::unique_ptr<LeaseKeeper> configure_tap(const std::string& name, undo::Journal& journal);

  // Blocks for under a minute, logs what it could not restore, and returns whether all went well.
  // An adapter that has been unplugged is no failure.
  bool hand_back() { return journal_.undo(); }

 private:
  std::unique_ptr<Transport> open(EventLoop& loop) override;
  void lock_port();
  void inspect_interface(bool force);
  void write_journal();

  usb::Adapter adapter_;
  undo::Journal journal_;
  ChipIdentity identity_;
  std::optional<netlink::NetworkState> network_;
  std::optional<netlink::network_manager::Profile> profile_;
  std::vector<usb::PowerSwitch> link_power_;
  log::RateLimit power_log_;
  bool adopts_;
  bool may_change_network_ = true;
  bool may_lock_out_ = false;
  std::optional<usb::LibusbSource> source_;
};

}  // namespace usbeth::takeover
