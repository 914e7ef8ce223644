// What the parts of an examination share.
#pragma once

#include <optional>

#include "doctor/finding.hpp"
#include "host/controller.hpp"
#include "usb/discovery.hpp"

namespace usbeth::doctor {

struct Examination;

struct ExaminedAdapter {
  const Examination& exam;
  usb::Device device;
  const ChipFamily* family = nullptr;  // null for an adapter that usbeth does not know
  std::optional<host::Controller> controller;
  bool usbeth = false;    // drives it
  std::string interface;  // usbeth's TAP or the kernel's; empty if it has none

  // Each is empty if it is not known.
  std::string fact(const std::string& name) const;
  std::optional<std::uint64_t> count(const std::string& name) const;
  std::string usb_file(const std::string& name) const;
  std::string net_file(const std::string& name) const;
  std::optional<std::uint64_t> link_mbit() const;
  std::optional<bool> can_do_super_speed() const;

  std::string usb_path(const std::string& name) const;
  std::string net_path(const std::string& name) const;
  // The fastest link that it is known to be capable of in this port.
  std::uint64_t top_mbit() const;
  // Under a driver for any adapter of its class, such as cdc_ether.
  bool has_generic_driver() const;
};

struct Examination {
  const host::SystemFiles& files;
  const LiveFacts& live;
  std::vector<usb::Device> devices;
  std::vector<ExaminedAdapter> adapters;
  std::vector<Finding> findings;
  std::string subject;  // of the findings that follow

  // Empty if it is not known.
  std::string fact(const std::string& name) const;
  // Whether doctor itself saw the machine, now or when it saved the snapshot.
  bool saw_machine() const { return !fact("irqbalance").empty(); }
  void ok(std::string topic, std::string fact);
  void add(Level level, std::string topic, std::string fact, std::string effect, Fix fix);
};

void examine_driver(Examination& exam, const ExaminedAdapter& adapter);
void examine_usb(Examination& exam, const ExaminedAdapter& adapter);
void examine_link(Examination& exam, const ExaminedAdapter& adapter);
void examine_packet_work(Examination& exam, const ExaminedAdapter& adapter);
void examine_interrupts(Examination& exam);
void examine_machine(Examination& exam);

// The interrupt's core, if that limited the adapter's traffic while doctor watched.
std::optional<unsigned> full_interrupt_core(const ExaminedAdapter& adapter);

}  // namespace usbeth::doctor
