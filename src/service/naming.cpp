#include "service/naming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "control/client.hpp"
#include "host/fields.hpp"
#include "netlink/tap.hpp"
#include "usbeth/error.hpp"

namespace usbeth::service {
namespace {

// The kernel gives a new interface the lowest number that is free.
struct KernelName {
  std::string prefix;
  unsigned number = 0;

  static std::optional<KernelName> of(const std::string& name) {
    for (const char* prefix : {"eth", "usb"}) {
      if (const auto number = host::number_after(prefix, name)) return {{prefix, *number}};
    }
    return std::nullopt;
  }
  bool comes_before(const KernelName& other) const {
    return prefix == other.prefix && number < other.number;
  }
};

std::string udev_name_for(const MacAddress& mac) {
  return fmt::format("enx{:02x}", fmt::join(mac, ""));
}

bool has_adapter(const std::string& tap) {
  try {
    control::ask(tap, "stats");
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Whether the next adapter would get this name, were there no waiting TAPs.
bool is_next(const KernelName& name, const Interfaces& interfaces) {
  const auto is_taken_and_lower = [&](const netlink::Link& link) {
    const auto other = KernelName::of(link.name);
    return other && other->comes_before(name) &&
           std::ranges::count(interfaces.waiting, link.name) == 0;
  };
  return std::cmp_equal(std::ranges::count_if(interfaces.links, is_taken_and_lower), name.number);
}

}  // namespace

bool is_adapters_name(const std::string& name) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, name);
  return !name.empty() && !name.starts_with("tap") && !(link && netlink::is_persistent_tap(*link));
}

bool is_recognisable(const std::string& name) {
  return KernelName::of(name) ||
         (name.starts_with("enx") && name.size() == udev_name_for({}).size());
}

Interfaces survey_interfaces(const std::string& name) {
  netlink::Netlink netlink;
  Interfaces found{netlink::list_links(netlink)};
  const auto own = KernelName::of(name);
  for (const netlink::Link& link : found.links) {
    const auto other = KernelName::of(link.name);
    if (own && other && other->comes_before(*own) && link.kind == "tun" &&
        !netlink::is_persistent_tap(link) && !has_adapter(link.name)) {
      found.waiting.push_back(link.name);
    }
  }
  return found;
}

std::optional<std::string> port_called(const std::string& name,
                                       std::span<const usb::Adapter> adapters,
                                       const Interfaces& interfaces) {
  const auto& links = interfaces.links;
  const auto tap = std::ranges::find(links, name, &netlink::Link::name);
  const auto wanted = KernelName::of(name);
  const bool is_due = wanted && is_next(*wanted, interfaces);
  const usb::Device *newcomer = nullptr, *driverless = nullptr;
  for (const auto& [device, family] : adapters) {
    if (device.network_interface == name) return device.info.port;
    if (is_due && !device.claimed() && device.kernel_driver().empty()) driverless = &device;
    const auto link = std::ranges::find(links, device.network_index, &netlink::Link::index);
    if (tap == links.end() || tap->kind != "tun" || link == links.end()) continue;
    if (udev_name_for(link->mac) == name) return device.info.port;
    const auto given = KernelName::of(link->name);
    if (is_due && link->index > tap->index && given && wanted->comes_before(*given) &&
        (newcomer == nullptr || link->index < newcomer->network_index)) {
      newcomer = &device;
    }
  }
  const usb::Device* found = newcomer != nullptr ? newcomer : driverless;
  return found != nullptr ? std::optional(found->info.port) : std::nullopt;
}

}  // namespace usbeth::service
