// The interfaces to measure, each with its own far end.
#pragma once

#include <string>
#include <vector>

#include "rig/ip_interface.hpp"
#include "rig/options.hpp"

namespace usbeth::rig {

// A network interface, and the other names by which the user may mean it.
struct Candidate {
  std::string interface;  // empty for an adapter that no driver of the kernel has
  std::string usb_port;   // set only if usbeth knows the adapter
  Strings chip_names;
  bool driven = false;
  std::vector<IpInterface> ip_interfaces;
};

struct Subject {
  std::string interface;
  std::string usb_port;  // empty unless usbeth knows the adapter
  std::string server;    // numeric, as are the next two; empty if there is none
  std::string server6;
  std::string route_to;
  Strings addresses;  // ADDRESS/LENGTH, to give the interface while it is measured
  Argv far_prefix;
  bool driven = false;  // the TAP of a usbeth that was running already
  std::string upper;    // the interface above it that has the addresses, if any

  // The one that has the addresses, and to which clients are bound.
  const std::string& ip_interface() const { return upper.empty() ? interface : upper; }
};

std::vector<Candidate> list_candidates();

// Throws UsageError, or Error for what is not on this machine or in the DNS.
std::vector<Subject> choose_subjects(const Options& options,
                                     const std::vector<Candidate>& candidates);

}  // namespace usbeth::rig
