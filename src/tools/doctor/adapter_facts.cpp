// What each chip and its driver say of themselves.
#include <fmt/core.h>
#include <linux/ethtool.h>

#include <algorithm>

#include "doctor/gathering.hpp"
#include "drivers/families.hpp"
#include "host/fields.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/qdisc.hpp"
#include "usb/selection.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {
namespace {

// The kernel's driver for the maker's own mode. A module must list the USB ID; of a driver that is
// built in, that cannot be told.
void gather_own_driver(const Notes& note, const usb::Adapter& adapter) {
  const host::SystemFiles files;
  const std::string driver = adapter.family->name == "ax88179" ? "ax88179_178a" : "r8152";
  const std::string release = files.read("/proc/sys/kernel/osrelease").value_or("");
  const std::string aliases = files.read("/lib/modules/" + release + "/modules.alias").value_or("");
  const UsbId id = adapter.device.info.id;
  const std::string claim = fmt::format("alias usb:v{:04X}p{:04X}", id.vendor, id.product);
  bool is_module = false, lists_id = false;
  for (const auto line : host::lines_of(aliases)) {
    if (!line.ends_with(driver)) continue;
    is_module = true;
    lists_id |= line.starts_with(claim);
  }
  const bool loaded = files.exists("/sys/bus/usb/drivers/" + driver);
  if (!(is_module ? lists_id : loaded)) return;
  note("own_driver", driver);
  note("own_driver_loaded", yes_or_no(loaded));
}

std::string state_of_patch(const ChipFamily& family, const ChipIdentity& chip) {
  if (family.find_firmware == nullptr || !chip.supported) return "";
  try {
    std::string warning;
    if (family.find_firmware(chip, std::nullopt, warning)) return "installed";
    return warning.empty() ? "none" : "missing";
  } catch (const Error&) {
    return "damaged";
  }
}

// 0 if the driver lists no mode.
unsigned fastest_of(std::uint32_t modes, bool has_2500) {
  if (has_2500) return 2500;
  if ((modes & (SUPPORTED_1000baseT_Half | SUPPORTED_1000baseT_Full)) != 0) return 1000;
  if ((modes & (SUPPORTED_100baseT_Half | SUPPORTED_100baseT_Full)) != 0) return 100;
  return (modes & (SUPPORTED_10baseT_Half | SUPPORTED_10baseT_Full)) != 0 ? 10 : 0;
}

void gather_link_modes(const Notes& note, const std::string& interface) {
  const auto modes = netlink::link_modes(interface);
  if (!modes) return;
  if (const unsigned top = fastest_of(modes->supported, modes->supports_2500))
    note("link_top", top);
  // A link that is slower than what the adapter offers is the far end's doing.
  if (netlink::is_restricted(*modes) &&
      (!modes->negotiates ||
       fastest_of(modes->advertised, modes->advertises_2500) <= modes->mbit)) {
    note("link_restricted", "yes");
  }
}

void gather_recoveries(const Notes& note, observe::DriverStatus& status) {
  const auto seconds = [&](const std::string& key) {
    const std::string& text = status.texts[key];
    return host::number_in(text.substr(0, text.find('.')));
  };
  const std::uint64_t uptime = seconds("uptime_s").value_or(0);
  std::uint64_t last_hour = 0;
  for (unsigned i = 0;; ++i) {
    const std::string key = fmt::format("recent_recoveries.{}.", i);
    const auto at = seconds(key + "at_s");
    if (!at) break;
    if (*at + 3600 >= uptime) ++last_hour;
    note("recovery_cause", status.texts[key + "cause"]);
  }
  note("uptime", uptime);
  note("recoveries", status.numbers["recoveries"]);
  note("recoveries_last_hour", last_hour);
}

void gather_from_usbeth(const Notes& note, const std::string& tap) {
  observe::DriverStatus status = observe::ask_driver(tap);
  auto& texts = status.texts;
  auto& numbers = status.numbers;
  note("tap", tap);
  note("firmware", texts["adapter.firmware"]);
  note("rx_missed", texts["chip.rx_missed"]);
  note("eee", yes_or_no(texts["settings.eee"] == "true"));
  // Most recoveries take the link down too, which is not the cable's fault.
  const std::uint64_t losses = numbers["link.changes"] / 2;
  note("link_losses", losses - std::min(losses, numbers["recoveries"]));
  note("packets", numbers["rx.frames"] + numbers["tx.frames"]);
  note("errors", std::max({numbers["rx.drops.bad_frame"], numbers["rx.malformed_urbs"],
                           numbers["chip.rx_errors"]}) +
                     numbers["chip.tx_errors"] + numbers["tx.drops.usb_error"]);
  gather_recoveries(note, status);
  const std::string& replaced = texts["replaces.name"];
  if (!replaced.empty() && replaced != tap &&
      (!netlink::rules_that_name(replaced, tap).empty() ||
       netlink::firewall_uses_index(texts["replaces.index"]))) {
    note("rules_name", replaced);
  }
}

void gather_from_kernel(const Notes& note, const std::string& interface) {
  note("firmware", netlink::driver_info(interface).value_or(netlink::DriverInfo{}).firmware);
  if (const auto qdisc = netlink::root_qdisc(interface)) note("qdisc", qdisc->kind);
  note("eee", yes_or_no(netlink::offers_eee(interface)));
  if (netlink::read_driver_setting(interface, "pause").empty()) {
    note("obeys_pause", "always");
  } else if (const auto offer = netlink::pause_offer(interface)) {
    note("obeys_pause", yes_or_no(offer->obeys));
  }
  const auto statistics = netlink::driver_statistics(interface);
  const auto pauses = netlink::pause_frames_in(statistics);
  if (pauses.received) note("rx_pause", *pauses.received);
  if (pauses.sent) note("tx_pause", *pauses.sent);
  if (statistics.contains("rx_missed")) note("rx_missed", statistics.at("rx_missed"));
}

}  // namespace

void gather_chips(LiveFacts& live) {
  const auto devices = usb::list_devices();
  for (const auto& device : devices) {
    live[device.info.port + ".access"] = yes_or_no(may_open(device.node()));
  }
  for (const auto& adapter : usb::find_adapters(devices, drivers::families())) {
    const Notes note{live, adapter.device.info.port + "."};
    gather_own_driver(note, adapter);
    try {
      const ChipIdentity chip = usb::identify(adapter);
      note("chip", fmt::format("{}, version {}", chip.name, chip.version));
      note("family", std::string(chip.family));
      note("supported", yes_or_no(chip.supported));
      note("patch", state_of_patch(*adapter.family, chip));
    } catch (const Error& error) {
      log::debug(error.what());
    }
  }
}

void gather_interface(LiveFacts& live, const observe::Target& target) {
  const Notes note{live, target.usb_port + "."};
  gather_link_modes(note, target.interface);
  (target.usbeth ? gather_from_usbeth : gather_from_kernel)(note, target.interface);
}

}  // namespace usbeth::doctor
