#include "selftest/selftest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "host/system_files.hpp"

namespace usbeth::selftest {
namespace {

// An address may be written in pieces, so any two of its last four bytes count.
bool reveals(Bytes data, const MacAddress& address) {
  for (std::size_t at = 2; at + 2 <= address.size(); ++at) {
    if (!std::ranges::search(data, Bytes(address).subspan(at, 2)).empty()) return true;
  }
  return false;
}

Json describe_transfer(const ControlTransfer& transfer, const std::vector<MacAddress>& addresses) {
  constexpr std::size_t longest_register = 8;  // longer ones carry a maker's firmware
  const Bytes data = transfer.data;
  const auto is_in_data = [&](const MacAddress& each) { return reveals(data, each); };
  // After a failed bring-up no address is known, so whatever could hold one is left out.
  const bool hidden = addresses.empty() ? data.size() > 4
                                        : data.size() > longest_register ||
                                              std::ranges::any_of(addresses, is_in_data);
  const bool has_data = !hidden && (!transfer.is_read || transfer.status == UsbStatus::ok);
  return {{"at_us", transfer.at / std::chrono::microseconds(1)},
          {"direction", transfer.is_read ? "in" : "out"},
          {"request", fmt::format("{:#04x}", transfer.request.request)},
          {"value", fmt::format("{:#06x}", transfer.request.value)},
          {"index", fmt::format("{:#06x}", transfer.request.index)},
          {"length", data.size()},
          {"data", has_data ? Json(fmt::format("{:02x}", fmt::join(data, ""))) : Json()},
          {"error", transfer.status == UsbStatus::ok ? Json() : Json(describe(transfer.status))}};
}

}  // namespace

std::string make_report(const Outcome& outcome, std::string_view version, bool with_transfers) {
  Json report{{"usbeth", version},
              {"kernel", host::SystemFiles().read("/proc/sys/kernel/osrelease").value_or("")},
              {"adapter",
               {{"name", outcome.identity.name},
                {"version", outcome.identity.version},
                {"firmware", or_null(outcome.firmware)},
                {"usb_id", format_usb_id(outcome.device.id)},
                {"usb_release", fmt::format("{:#06x}", outcome.device.release)},
                {"usb_speed", name_of(outcome.device.speed)},
                {"controller", or_null(outcome.controller)},
                {"emulated", outcome.device.emulated}}},
              {"passed", outcome.passed()},
              {"items", Json::array()}};
  for (const Item& item : outcome.items) {
    report["items"].push_back({{"name", item.name},
                               {"verdict", name_of(item.verdict)},
                               {"detail", item.detail},
                               {"option", or_null(item.option)}});
  }
  if (with_transfers) {
    Json& transfers = report["control_transfers"] = Json::array();
    for (const auto& each : outcome.controls) {
      transfers.push_back(describe_transfer(each, outcome.addresses));
    }
  }
  return json_text(report);
}

}  // namespace usbeth::selftest
