#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <memory>

#include "base/json.hpp"
#include "base/table.hpp"
#include "cli/commands.hpp"
#include "control/address.hpp"
#include "control/client.hpp"
#include "drivers/families.hpp"
#include "observe/target.hpp"
#include "usb/driver_disc.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

// A usbeth of this network namespace.
struct Running {
  std::string name;  // its TAP, or capture:PORT
  // These two are empty while it waits for an adapter.
  std::string chip;
  std::string port;  // "emulated" with --emulate

  bool captures() const { return name.starts_with(control::capture_prefix); }
};

struct Listed {
  usb::Adapter adapter;
  std::optional<ChipIdentity> identity;  // unset if the chip could not be asked
  std::optional<Running> usbeth;

  std::string interface() const {
    if (!usbeth) return adapter.device.network_interface;
    return usbeth->captures() ? "" : usbeth->name;
  }
};

std::vector<Running> survey_running() {
  std::vector<Running> found;
  for (const auto& name : control::list_running()) {
    auto status = observe::ask_driver(name).texts;
    found.push_back({name, status["adapter.name"],
                     status["adapter.emulated"] == "true" ? "emulated" : status["adapter.port"]});
  }
  return found;
}

std::vector<Listed> survey_adapters(const std::vector<Running>& running) {
  std::vector<Listed> found;
  for (const auto& adapter : usb::find_adapters(usb::list_devices(), drivers::families())) {
    Listed& listed = found.emplace_back(Listed{adapter});
    const auto driver = std::ranges::find(running, adapter.device.info.port, &Running::port);
    if (driver != running.end()) listed.usbeth = *driver;
    try {
      listed.identity = usb::identify(adapter);
    } catch (const UsbError& error) {
      log::warning(fmt::format("a chip's version is not shown: {}", error.what()));
    }
  }
  return found;
}

Json listed_as_json(const Listed& listed) {
  const auto text_or_null = [](const std::string& text) { return or_null(printable(text)); };
  const usb::Device& device = listed.adapter.device;
  const ChipIdentity identity = listed.identity.value_or(ChipIdentity{});
  return {
      {"port", device.info.port},
      {"usb_id", format_usb_id(device.info.id)},
      {"chip", identity.family.empty() ? listed.adapter.family->name : identity.family},
      {"name", text_or_null(identity.name)},
      {"version", text_or_null(identity.version)},
      {"supported", listed.identity ? Json(identity.supported) : Json()},
      {"usb_speed", name_of(device.info.speed)},
      {"configuration", device.configuration},
      {"driver", text_or_null(device.kernel_driver())},
      {"in_use", device.claimed()},
      {"usbeth", text_or_null(listed.usbeth ? listed.usbeth->name : "")},
      {"interface", text_or_null(listed.interface())},
      {"controller", text_or_null(device.controller_driver)},
      {"manufacturer", text_or_null(device.manufacturer)},
      {"product", text_or_null(device.info.product)},
      {"serial", text_or_null(device.info.serial)},
  };
}

Strings listed_as_row(const Listed& listed) {
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  const usb::Device& device = listed.adapter.device;
  const auto& identity = listed.identity;
  std::string driver = device.claimed() ? "usbfs (in use)" : or_dash(device.kernel_driver());
  if (listed.usbeth) driver = listed.usbeth->captures() ? "usbeth capture" : "usbeth";
  return {device.info.port,
          format_usb_id(device.info.id),
          identity ? identity->name : std::string(listed.adapter.family->name),
          identity ? identity->version : "?",
          !identity             ? "?"
          : identity->supported ? "yes"
                                : "no",
          std::string(name_of(device.info.speed)),
          driver,
          or_dash(listed.interface())};
}

void print_adapters(const std::vector<Listed>& adapters, const std::vector<Running>& running) {
  table::Table table{.columns = {{"PORT"},
                                 {"USB ID"},
                                 {"CHIP"},
                                 {"VERSION"},
                                 {"SUPPORTED"},
                                 {"SPEED"},
                                 {"DRIVER"},
                                 {"INTERFACE"}}};
  for (const auto& listed : adapters) table.add(listed_as_row(listed));
  for (const Running& each : running) {
    const auto is_its = [&](const Listed& listed) {
      return listed.adapter.device.info.port == each.port;
    };
    if (std::ranges::any_of(adapters, is_its)) continue;
    table.add({each.port.empty() ? "waiting" : each.port, "-", each.chip.empty() ? "-" : each.chip,
               "-", "-", "-", each.captures() ? "usbeth capture" : "usbeth",
               each.captures() ? "-" : each.name});
  }
  fmt::print("{}", format(table));
}

void print_udev_rules() {
  fmt::print(
      "# Copy to /etc/udev/rules.d, and replug the adapter, to let members of netdev use usbeth.\n"
      "# They can then record all traffic of these adapters, and take them from the kernel.\n");
  for (const ChipFamily& family : drivers::families()) {
    for (const UsbId id : family.ids) {
      fmt::print(R"(SUBSYSTEM=="usb", ATTR{{idVendor}}=="{:04x}", ATTR{{idProduct}}=="{:04x}", )"
                 "GROUP=\"netdev\", MODE=\"0664\"\n",
                 id.vendor, id.product);
    }
  }
}

}  // namespace

Action add_list(CLI::App& app) {
  const auto json = std::make_shared<bool>(false);
  const auto rules = std::make_shared<bool>(false);
  app.add_flag("--udev-rules", *rules, "Print rules for access to every USB ID that it knows")
      ->excludes(app.add_flag("--json", *json, "Print JSON"));
  app.footer("Example:\n  sudo usbeth list");
  return [json, rules] {
    if (*rules) {
      print_udev_rules();
      return 0;
    }
    const auto running = survey_running();
    const auto adapters = survey_adapters(running);
    auto discs = usb::list_devices();
    std::erase_if(discs, std::not_fn(usb::is_driver_disc));
    if (*json) {
      auto list = Json::array();
      for (const auto& listed : adapters) list.push_back(listed_as_json(listed));
      auto drivers = Json::array();
      for (const Running& each : running) {
        drivers.push_back({{"name", printable(each.name)},
                           {"capture", each.captures()},
                           {"port", or_null(printable(each.port))}});
      }
      auto posing = Json::array();
      for (const usb::Device& disc : discs) {
        posing.push_back({{"port", disc.info.port},
                          {"usb_id", format_usb_id(disc.info.id)},
                          {"remedy", usb::driver_disc_remedy(disc)}});
      }
      fmt::print("{}",
                 json_text({{"adapters", list}, {"running", drivers}, {"driver_discs", posing}}));
      return 0;
    }
    if (!adapters.empty() || !running.empty()) {
      print_adapters(adapters, running);
    } else if (discs.empty()) {
      log::info(
          "no ASIX or Realtek adapter found; plug one in, or try an emulated one: "
          "sudo usbeth --chip r8153 --tap tap0 --emulate wire0");
    }
    for (const usb::Device& disc : discs) fmt::print("{}\n", usb::describe_driver_disc(disc));
    return 0;
  };
}

}  // namespace usbeth::cli
