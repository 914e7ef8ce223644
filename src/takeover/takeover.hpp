// One adapter on loan from the kernel, with its interface's network settings.
//
//   Takeover takeover(families, request);          // checks, and clears up after a killed driver
//   auto transport = takeover.source().open(loop); // the kernel's interface goes away
//   takeover.adopt(tap.name());
//   ...                                            // destroy the transport and the TAP
//   takeover.hand_back();
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "takeover/lease_keeper.hpp"
#include "takeover/record.hpp"
#include "takeover/snapshot.hpp"
#include "usb/adapter_source.hpp"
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
  ~Takeover() override { hand_back(); }
  Takeover(const Takeover&) = delete;
  Takeover& operator=(const Takeover&) = delete;

  const ChipFamily& family() const { return *adapter_.family; }
  const ChipIdentity& identity() const { return identity_; }
  // As it was found, with its info and controller_driver.
  const usb::Device& device() const { return adapter_.device; }
  // The kernel's interface as it was found (name, mac, mtu), or null if there was none.
  const netlink::Link* interface() const;
  // It carried a default route or an SSH connection, and is taken by force.
  bool may_lock_out() const { return may_lock_out_; }
  // That interface's addresses as they were found.
  std::vector<netlink::Address> addresses() const;
  // What adopt() will give the TAP.
  std::optional<netlink::NetworkState> to_adopt() const;

  // The first open() writes the record and detaches the kernel's driver.
  AdapterSource& source() { return *this; }

  // Brings the TAP up with the interface's MTU, addresses, routes and the rest, and logs what it
  // could not carry over. Call it once, after the first open() and after setting the TAP's MAC
  // address. Does nothing if the request said not to adopt.
  void adopt(std::string_view tap_name);

  // Call it when the transport and the TAP are gone. It blocks, for under a minute, logs what it
  // could not restore, and returns whether all went well. Does nothing if nothing was taken. An
  // adapter that has been unplugged is no failure.
  bool hand_back();

 private:
  std::unique_ptr<Transport> open(EventLoop& loop) override;
  void inspect_interface(bool force);
  Snapshot restorable() const;

  usb::Adapter adapter_;
  Record record_;
  ChipIdentity identity_;
  Snapshot snapshot_;
  std::optional<Adoption> adoption_;
  std::optional<netlink::network_manager::Profile> profile_;
  std::optional<LeaseKeeper> lease_keeper_;
  log::RateLimit power_log_;
  bool adopts_;
  bool restores_network_ = true;
  bool may_lock_out_ = false;
  std::optional<usb::LibusbSource> source_;
};

}  // namespace usbeth::takeover
