#include "usb/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "host/fields.hpp"
#include "usb/control_pipe.hpp"
#include "usb/driver_disc.hpp"
#include "usbeth/log.hpp"

namespace usbeth::usb {
namespace {

std::string quoted_input(std::string_view text) { return printable(text.substr(0, 40)); }

std::optional<std::uint16_t> parse_id_half(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return host::number_in<std::uint16_t>(text, 16);
}

std::string describe_adapters(const std::vector<Adapter>& adapters) {
  std::string text;
  for (const auto& [device, family] : adapters) {
    if (!text.empty()) text += ", ";
    text += fmt::format("{} on port {}", family->name, device.info.port);
    if (!device.network_interface.empty()) text += " as " + device.network_interface;
  }
  return text;
}

std::string describe_selector(const Selector& selector) {
  std::string text =
      fmt::format("{} adapter", selector.family ? selector.family->name : "supported");
  if (selector.usb_id) text += " with USB ID " + format_usb_id(*selector.usb_id);
  if (selector.port) text += " on port " + quoted_input(*selector.port);
  return text;
}

// Makers put chips of several families behind one ID. Where one driver serves them, it can tell.
bool turns_out_to_be(const ChipFamily& wanted, const Adapter& adapter) {
  if (wanted.identify == nullptr || wanted.identify != adapter.family->identify) return false;
  // Once for each time that it is plugged in: --wait looks twice a second, and a chip may hang.
  static std::map<std::string, std::string_view> answers;
  const Device& device = adapter.device;
  const auto [answer, is_new] = answers.try_emplace(
      fmt::format("{} {} {}", device.info.port, device.address, format_usb_id(device.info.id)));
  try {
    if (is_new) answer->second = identify(adapter).family;
  } catch (const UsbError& error) {
    log::debug(error.what());
    if (error.status() == UsbStatus::no_device) {
      answers.erase(answer);  // its permissions may still come
      return false;
    }
  }
  return answer->second == wanted.name;
}

}  // namespace

UsbId parse_usb_id(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto vendor = parse_id_half(text.substr(0, colon)),
             product = parse_id_half(text.substr(colon + 1));
  if (colon != std::string_view::npos && vendor && product) return {*vendor, *product};
  throw UsageError(
      fmt::format("'{}' is not a USB ID; write it as `usbeth list` does, such as 0bda:8153",
                  quoted_input(text)));
}

std::vector<Adapter> find_adapters(std::span<const Device> devices,
                                   std::span<const ChipFamily> families, const Selector& selector) {
  std::vector<Adapter> adapters;
  for (const auto& device : devices) {
    if (selector.usb_id && *selector.usb_id != device.info.id) continue;
    if (selector.port && *selector.port != device.info.port) continue;
    const ChipFamily* family = family_listing(device.info.id, families);
    if (family == nullptr && selector.usb_id) family = selector.family;
    if (family == nullptr) continue;
    if (selector.family && selector.family->name != family->name) {
      if (!turns_out_to_be(*selector.family, {device, family})) continue;
      family = selector.family;
    }
    adapters.push_back({device, family});
  }
  return adapters;
}

Adapter select_adapter(std::span<const Device> devices, std::span<const ChipFamily> families,
                       const Selector& selector) {
  if (selector.port && !is_port_path(*selector.port)) {
    throw UsageError(
        fmt::format("'{}' is not a port path; write it as `usbeth list` does, such as "
                    "2-1.4",
                    quoted_input(*selector.port)));
  }
  const auto matches = find_adapters(devices, families, selector);
  if (matches.size() == 1) return matches[0];
  if (!matches.empty()) {
    throw Error(fmt::format("several adapters match ({}); choose one with --port",
                            describe_adapters(matches)));
  }
  for (const auto& device : devices) {
    if (device.info.id == selector.usb_id && !selector.family &&
        !family_listing(device.info.id, families)) {
      throw Error(fmt::format("usbeth does not know USB ID {}; if you know its chip, add --chip",
                              format_usb_id(device.info.id)));
    }
  }
  const auto others = find_adapters(devices, families);
  if (const auto disc = std::ranges::find_if(devices, is_driver_disc);
      others.empty() && disc != devices.end()) {
    throw Error(
        fmt::format("no {} found; {}", describe_selector(selector), describe_driver_disc(*disc)));
  }
  if (others.empty()) {
    throw Error(fmt::format("no {} found; plug one in, or try an emulated one with --emulate",
                            describe_selector(selector)));
  }
  throw Error(fmt::format("no {} found; choose from: {}", describe_selector(selector),
                          describe_adapters(others)));
}

ChipIdentity identify(const Adapter& adapter) {
  return adapter.family->identify(*make_control_pipe(adapter.device));
}

}  // namespace usbeth::usb
