#include "service/startup.hpp"

#include <fmt/core.h>

#include <future>

#include "host/privileges.hpp"
#include "service/machine.hpp"
#include "service/owners_settings.hpp"
#include "service/placement.hpp"
#include "takeover/restore.hpp"
#include "usb/control_pipe.hpp"
#include "usb/memory_budget.hpp"

namespace usbeth::service {
namespace {

void check_usb_memory(const takeover::Takeover& takeover, const engine::Options& options) {
  // Asked for its defaults alone, so that the user's sizes are not warned of twice.
  const auto pipe = usb::make_control_pipe(takeover.device());
  const ChipTraits usual = takeover.family().make(*pipe, {})->traits();
  usb::check_memory_budget(
      {{options.rx_urbs, options.chip.rx_urb_size.value_or(usual.rx_urb_size)},
       {options.tx_urbs, options.chip.tx_urb_size.value_or(usual.tx_urb_size)}},
      [&](std::size_t bytes) { return usb::has_free_memory(takeover.device(), bytes); });
}

// For making something that starts a thread. A thread has the privileges of the one that starts it,
// and this one still needs its own.
template <typename Make>
auto without_privileges(Make make) {
  const auto dropping = [&] {
    host::drop_privileges();
    return make();
  };
  return std::async(std::launch::async, dropping).get();
}

std::unique_ptr<DrivenAdapter> make_adapter(Config& config, EventLoop& loop) {
  const auto make = [&] { return std::make_unique<DrivenAdapter>(config, loop); };
  return config.emulation ? without_privileges(make) : make();
}

std::optional<Firmware> choose_firmware(const Config& config, const DrivenAdapter& adapter,
                                        std::string& warning) {
  // An emulator does not run a patch, so the system's is of no use to it.
  if (config.firmware == "none" || (config.emulation && !config.firmware)) return std::nullopt;
  const auto find = adapter.family().find_firmware;
  if (find == nullptr && !config.firmware) return std::nullopt;
  if (find == nullptr) {
    throw OptionError(
        OptionError::Option::firmware,
        fmt::format("the {} takes no firmware; leave it out", adapter.identity().name));
  }
  try {
    return find(adapter.identity(), config.firmware, warning);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("{}; give one with --firmware, or --firmware none", error.what()));
  }
}

void check_speed(const LinkOptions& link, const DrivenAdapter& adapter) {
  const ChipIdentity& chip = adapter.identity();
  if (link.mbit <= chip.top_mbit) return;
  throw OptionError(OptionError::Option::speed,
                    fmt::format("{} Mbit/s takes an RTL8156 on USB 3; this {} can do {} here",
                                link.mbit.value_or(0), chip.name, chip.top_mbit));
}

}  // namespace

void with_adapter(MainLoop& main, Config& config, const std::function<void(DrivenAdapter&)>& work) {
  with_adapter(main, config, [&](DrivenAdapter& adapter, const Privileged& privileged) {
    privileged.drop();
    work(adapter);
  });
}

void with_adapter(MainLoop& main, Config& config,
                  const std::function<void(DrivenAdapter&, const Privileged&)>& work) {
  EventLoop& loop = main.loop();
  // It ends last, so that a stuck log does not hold up the hand-back either.
  std::unique_ptr<log::Background> log_thread;
  std::optional<undo::Journal> wire_journal;  // outlasts the emulator, which has that TAP open
  if (config.emulation) {
    takeover::restore_before_start();
    const std::string& wire = config.emulation->wire;
    wire_journal.emplace(undo::tap_journal(wire), undo::Journal::Mode::best_effort);
    undo::remember_tap(*wire_journal, wire);
  }
  const auto owned_adapter = make_adapter(config, loop);
  DrivenAdapter& adapter = *owned_adapter;
  // Only now, as the takeover forks its helper.
  log_thread = without_privileges([] { return std::make_unique<log::Background>(); });
  // While the kernel's driver still has the adapter, so that a mistake changes nothing.
  check_speed(config.engine.chip.link, adapter);
  std::string no_patch;
  config.engine.chip.firmware = choose_firmware(config, adapter, no_patch);
  // Only once it runs, so that a start that fails says nothing but why.
  const auto warning =
      loop.timer([&no_patch] { log::warning(no_patch + ", or give --firmware none"); });
  if (!no_patch.empty()) warning->start({});
  takeover::Takeover* takeover = adapter.takeover();
  if (takeover != nullptr) {
    fit_urbs_to_controller(config.engine.chip, takeover->device().controller_driver,
                           usb::has_scatter_gather(takeover->device()));
    check_usb_memory(*takeover, config.engine);
    inherit_settings(config, *takeover);
  }
  // After the emulator's thread has started, so that it stays free to run elsewhere.
  const auto helper_cores =
      place_thread(config.placement, takeover != nullptr ? takeover->device().info.port : "");
  const std::string node = takeover != nullptr ? takeover->device().node() : "";
  work(adapter, {helper_cores, [&node] { host::drop_privileges(node); }});
  const bool tap_restored = adapter.tap_journal().undo();
  if ((takeover != nullptr && !takeover->hand_back()) || !tap_restored) {
    throw Error("not everything could be restored; see the warnings above");
  }
}

MacAddress station_address(DrivenAdapter& adapter, const engine::Snapshot& engine) {
  // The interface's address comes first: a dock or the user may have replaced the chip's.
  const takeover::Takeover* takeover = adapter.takeover();
  if (takeover != nullptr && takeover->interface() != nullptr) return takeover->interface()->mac;
  return engine.chip_address.value_or(substitute_address(engine.device));
}

std::string describe(const DrivenAdapter& adapter, const engine::Snapshot& engine) {
  const UsbDeviceInfo& device = engine.device;
  return fmt::format("{} ({}, USB {} speed)", adapter.identity().name,
                     device.emulated ? "emulated" : "port " + device.port, name_of(device.speed));
}

}  // namespace usbeth::service
