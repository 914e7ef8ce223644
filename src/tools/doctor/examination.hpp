// What the three parts of an examination share.
#pragma once

#include <optional>

#include "doctor/finding.hpp"
#include "host/controller.hpp"
#include "usb/discovery.hpp"

namespace usbeth::doctor {

struct ExaminedAdapter {
  usb::Device device;
  const ChipFamily* family = nullptr;  // null for an adapter that usbeth does not know
  std::optional<host::Controller> controller;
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
  // Whether that interrupt was seen to keep that core busy.
  bool is_overloaded(unsigned interrupt, unsigned cpu) const;
  void ok(std::string topic, std::string fact);
  void add(Level level, std::string topic, std::string fact, std::string effect, std::string fix);
};

void examine_adapter(Examination& exam, const ExaminedAdapter& adapter);
void examine_interrupts(Examination& exam);
void examine_machine(Examination& exam);

// The command that writes a setting.
std::string write_command(std::string_view value, const std::string& path);

}  // namespace usbeth::doctor
