// Moves an adapter, with its interface's settings and programs, to another of the kernel's drivers
// and back. Each way is a hand-back, as after a takeover, and only the driver differs.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "takeover/inspection.hpp"
#include "undo/journal.hpp"
#include "usb/adapter_source.hpp"
#include "usb/selection.hpp"

namespace usbeth::takeover {

struct KernelDriver {
  std::string_view name;
  usb::InterfaceKind binds_to;
  // A vendor's interface does not tell whose it is. Empty for a driver of a USB class.
  std::array<std::string_view, 2> families;
};

inline constexpr auto kernel_drivers = std::to_array<KernelDriver>({
    {"r8152", usb::InterfaceKind::vendor, {"r8153", "r8156"}},
    {"cdc_ncm", usb::InterfaceKind::ncm},
    {"cdc_ether", usb::InterfaceKind::ecm},
    {"ax88179_178a", usb::InterfaceKind::vendor, {"ax88179"}},
});

struct SwitchPlan {
  usb::ConfiguredInterface target;
  Inspection found;
};

// Changes nothing, but for loading the driver's module. Throws Error, with the reason, if the
// driver does not fit the adapter or something would be lost.
SwitchPlan plan_switch(const usb::Adapter& adapter, const KernelDriver& driver, Consent consent);

class DriverSwitch {
 public:
  // Changes nothing.
  explicit DriverSwitch(const std::string& port)
      : port_(port), journal_(undo::port_journal(port)) {}
  ~DriverSwitch() { hand_back(); }  // NOLINT(bugprone-exception-escape): as ~Journal

  // Returns warnings. Throws Error, after which hand_back() is still due.
  Strings start(std::span<const ChipFamily> families, const KernelDriver& driver, Consent consent);
  // Enters in the journal what a DHCP client has renewed since.
  void note_leases();
  // Logs what it could not restore, and returns whether all went well.
  bool hand_back();

 private:
  std::string port_;
  undo::Journal journal_;
  std::optional<undo::TakenAdapter> taken_;  // while the other driver has all its settings
  int index_ = 0;                            // of that driver's interface
};

}  // namespace usbeth::takeover
