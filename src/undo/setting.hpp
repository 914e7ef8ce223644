// A system setting and its value, in a form that outlives the process that read it.
#pragma once

#include <string>

#include "host/system_files.hpp"

namespace usbeth::undo {

struct Setting {
  // "file" has a path for its target; "feature", "qdisc" and "promiscuous" an interface;
  // "irq-thread" an interrupt; and "unmanaged" a MAC address for NetworkManager to leave alone.
  std::string kind;
  std::string target;
  std::string name;  // of a feature
  std::string value;
};

// The value as it is now, in the form that write_setting takes. Both throw Error with the reason.
std::string read_setting(const Setting& setting, const host::SystemFiles& files);
void write_setting(const Setting& setting, const host::SystemFiles& files);

// Whether the machine has that value now, however the kernel spells it.
bool holds(const Setting& setting, const host::SystemFiles& files);

// False once its file or interface has gone, and the setting with it.
bool setting_exists(const Setting& setting, const host::SystemFiles& files);

// Such as "tx-tcp-segmentation of eth0".
std::string describe(const Setting& setting);

}  // namespace usbeth::undo
