// Every kind of change that usbeth makes to a machine, each with what undoing it needs.
//
// A new type or member must also be listed in format.cpp.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "netlink/driver_tuning.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/leases.hpp"
#include "netlink/network_state.hpp"
#include "netlink/program_ties.hpp"
#include "usb/discovery.hpp"

namespace usbeth::undo {

// A setting is anything whose `value` can be read and written; see settings.cpp.

struct FileValue {
  std::string path;  // in /proc or /sys
  std::string value;
};

struct Offload {
  std::string interface;
  std::string feature;  // such as "tx-tcp-segmentation"
  bool value = false;
};

struct LinkFlag {
  std::string interface;
  unsigned flag = 0;  // IFF_UP or IFF_PROMISC
  bool value = false;
};

struct RootQdisc {
  std::string interface;
  // Empty for the kernel's default. A handle of 0 means any qdisc of that kind.
  std::optional<netlink::Qdisc> value;
};

struct HasAddress {
  std::string interface;
  netlink::Address address;
  bool value = false;
};

struct ThreadCores {
  std::string thread;  // the start of a kernel thread's name, such as "irq/46-"
  std::vector<unsigned> value;
};

// NetworkManager leaves the interface with this address alone.
struct Unmanaged {
  MacAddress mac{};
  bool value = false;
};

// A table of usbeth's own masquerades what one IPv4 host sends to another through this machine.
struct Masquerade {
  std::string source;
  std::string destination;
  bool value = false;
};

using Setting = std::variant<FileValue, Offload, LinkFlag, RootQdisc, HasAddress, ThreadCores,
                             Unmanaged, Masquerade>;

// Each of the others has a revert() of its own; see revert.hpp.

// An adapter is taken from the kernel's driver, and its interface goes away.
struct TakenAdapter {
  usb::Device device;
  std::optional<netlink::NetworkState> network;  // if it had an interface
  std::uint64_t network_namespace = 0;
  std::string profile;  // the UUID of NetworkManager's, if that had connected the interface
  netlink::DriverTuning tuning;
  std::vector<netlink::Lease> leases;
};

// Other programs' sockets are taken off an interface, and off those stacked on it.
struct ParkedPrograms {
  std::string interface;
  netlink::ProgramTies ties;
};

// A persistent TAP is attached to. Any other TAP goes away with the process.
struct AttachedTap {
  netlink::NetworkState network;
  std::optional<netlink::LinkModes> modes;
};

// A persistent TAP is given an interface's addresses, routes and VLANs.
struct ConfiguredTap {
  int index = 0;
  netlink::NetworkState network;
};

// NetworkManager gets a copy of the interface's profile for this TAP.
struct TemporaryProfile {
  std::string tap;
};

// systemd-networkd gets the interface's .network file for this TAP.
struct TemporaryNetwork {
  std::string tap;
};

// NetworkManager clears an interface when it takes it back, so these must be added again.
struct ManualAddresses {
  netlink::NetworkState network;
};

// An interface is taken down for a moment, which costs it its routes and more.
struct LoweredLink {
  netlink::NetworkState network;
  std::string profile;  // NetworkManager's UUID, if it had connected the interface
};

// Another usbeth is started as a child process. It keeps journals of its own.
struct ChildDriver {
  std::string port;
  std::string tap;
};

// A folder is made in tracefs.
struct TraceInstance {
  std::string path;
};

// A Setting here has the value from before the change.
using Change = std::variant<Setting, TakenAdapter, AttachedTap, ConfiguredTap, TemporaryProfile,
                            ManualAddresses, ChildDriver, TraceInstance, ParkedPrograms,
                            TemporaryNetwork, LoweredLink>;

struct Entry {
  std::int64_t time = 0;     // in nanoseconds on the monotonic clock
  bool half_undone = false;  // a replay has begun on it
  Change change;
};

}  // namespace usbeth::undo
