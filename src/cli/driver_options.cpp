#include "cli/driver_options.hpp"

#include <array>

#include "base/posix.hpp"
#include "cli/option_types.hpp"
#include "drivers/families.hpp"
#include "host/cpus.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

// Empty for "auto". The variable is read here, as some versions of CLI11 ignore a wrong value.
std::optional<engine::BufferMode> buffer_mode(const std::optional<std::string>& option) {
  const std::string name = option.value_or(std::string(environment_variable("USBETH_BUFFERS")));
  using enum engine::BufferMode;
  for (const auto mode : {mapped, staged, heap}) {
    if (name == name_of(mode)) return mode;
  }
  if (name.empty() || name == "auto") return std::nullopt;
  throw UsageError(fmt::format("USBETH_BUFFERS: give auto, mapped, staged or heap, not '{}'",
                               printable(name.substr(0, 40))));
}

}  // namespace

std::string_view flag_of(OptionError::Option option) {
  constexpr std::array flags{"--rx-urb-size", "--tx-urb-size", "--rx-timer",
                             "--legacy-mode", "--firmware",    "--speed"};
  return flags.at(static_cast<std::size_t>(option));
}

void DriverOptions::add_adapter(CLI::App& app) {
  app.add_option("--chip", chip_, "r8153, r8156 or ax88179; optional with one adapter")
      ->each([](const std::string& name) { drivers::find_family(name); })
      ->type_name("CHIP");
  app.add_option("--usb-id", usb_id_, "Choose the adapter by USB ID")->type_name("VID:PID");
  app.add_option("--port", config.request.selector.port, "Choose it by port, such as 2-1")
      ->type_name("PATH");
  app.add_flag("--uplink", config.request.consent.uplink,
               "Take it even if it has the default route or SSH");
  app.add_flag("--force", config.request.consent.force,
               "As --uplink, and even if settings or firewall rules would be lost");
  app.add_option("--firmware", config.firmware, "A Realtek chip's patch (default: the system's)")
      ->type_name("FILE|none");
  app.add_flag("--legacy-mode", config.engine.chip.legacy_mode,
               "Drive an AX88179A or B as if it were an AX88179");

  app.option_defaults()->group("Link");
  app.add_option("--speed", speed_, "Offer only 10, 100, 1000 or 2500 Mbit/s")
      ->check(one_of({"10", "100", "1000", "2500"}))
      ->type_name("MBIT");
  app.add_option("--duplex", duplex_, "Offer only this; with --speed 10 or 100, force both")
      ->check(one_of({"half", "full"}))
      ->type_name("half|full");
  app.add_flag("--eee", config.engine.chip.link.eee, "Offer Energy-Efficient Ethernet");
  app.add_option("--mac", mac_, "Use this MAC address")->type_name("ADDRESS");
  add_switch_off(app, "--no-flow-control", config.engine.chip.flow_control,
                 "Neither send nor obey PAUSE frames");
}

void DriverOptions::add_receive_tuning(CLI::App& app) {
  engine::Options& options = config.engine;
  app.option_defaults()->group("Tuning");
  app.add_option("--cpu", cpus_,
                 "The cores for the packet work, as 2 or 1-3 (default: not the interrupt's)")
      ->type_name("LIST");
  add_number(app, "--rt-priority", config.placement.rt_priority, 1, 99,
             "Run with this real-time priority");
  app.add_flag("--busy-poll", options.busy_poll, "Never sleep: least delay, for a whole core");
  add_number(app, "--batch-time", batch_time_, 0, 2000,
             "The least microseconds of sleep between batches on a full wire (default 200)");
  app.add_option("--buffers", buffers_,
                 "USB memory: auto, mapped, staged or heap (default: $USBETH_BUFFERS, or auto)")
      ->check(one_of({"auto", "mapped", "staged", "heap"}))
      ->type_name("MODE");
  add_number(app, "--rx-urbs", options.rx_urbs, 2, 128, "Receive URBs in flight")
      ->capture_default_str();
  add_number(app, "--rx-urb-size", options.chip.rx_urb_size, 1024, 65536,
             "Bytes per receive URB (default: by chip and USB speed)");
  add_number(app, "--rx-timer", rx_timer_, 1, 50000,
             "Microseconds for which the chip gathers received frames");
}

void DriverOptions::add_transmit_tuning(CLI::App& app) {
  engine::Options& options = config.engine;
  app.option_defaults()->group("Tuning");
  add_number(app, "--tx-urbs", options.tx_urbs, 1, 128, "The most transmit URBs in flight")
      ->capture_default_str();
  add_number(app, "--tx-urb-size", options.chip.tx_urb_size, 1024, 65536,
             "The most bytes per transmit URB (default: by chip and USB speed)");
  add_number(app, "--tx-frames", options.tx_frames, 1, 4096, "The most frames per transmit URB")
      ->capture_default_str();
  add_switch_off(app, "--no-tso", options.chip_segmentation, "Segment TCP in software");
  add_switch_off(app, "--no-checksum-offload", options.chip_checksums,
                 "Compute and verify checksums in software; implies --no-tso");
}

void DriverOptions::add_emulation(CLI::App& app) {
  emu::Options& options = emulation_.options;
  app.option_defaults()->group("Emulation");
  emulate_ = app.add_option("--emulate", emulation_.wire,
                            "Drive an emulated adapter whose cable ends in the TAP WIRE")
                 ->type_name("WIRE")
                 ->excludes("--usb-id", "--port");
  for (CLI::Option* option : {
           app.add_option("--variant", options.variants, emu::variant_names())->type_name("NAME"),
           add_number(app, "--wire-rate", options.wire_rate, 0, 1000000,
                      "Mbit/s on the cable; 0 is unpaced (default: the link speed)"),
           add_number(app, "--link-speed", options.link_speed, 10, 2500, "10, 100, 1000 or 2500"),
           app.add_option("--usb", usb_, "super or high")->type_name("SPEED"),
           app.add_flag("--timer-restarts", options.rx_timer_restarts,
                        "Each frame restarts the chip's receive timer"),
           app.add_option_function<std::string>(
                  "--generate",
                  [&options](const auto& text) { options.generate = emu::parse_burst(text); },
                  "The far end sends these frames back to back, once the chip is promiscuous")
               ->type_name("COUNT[xBYTES]"),
           app.add_option_function<std::vector<std::string>>(
                  "--fault",
                  [&options](const auto& texts) {
                    for (const auto& text : texts) options.faults.push_back(emu::parse_fault(text));
                  },
                  "Repeatable; timed from the first carrier. KIND: " + emu::fault_names())
               ->type_name("KIND@SECONDS"),
       }) {
    option->needs(emulate_);
  }
}

service::Config DriverOptions::finish() const {
  service::Config done = config;
  usb::Selector& selector = done.request.selector;
  if (chip_) selector.family = &drivers::find_family(*chip_);
  if (usb_id_) selector.usb_id = usb::parse_usb_id(*usb_id_);
  LinkOptions& link = done.engine.chip.link;
  if (speed_) link.mbit = static_cast<unsigned>(std::stoul(*speed_));
  if (duplex_) link.full_duplex = duplex_ == "full";
  if (link.mbit >= 1000U && duplex_ == "half") {
    throw UsageError(
        "these chips cannot do gigabit or more at half duplex; give --duplex full, or a lower "
        "--speed");
  }
  if (mac_) {
    done.mac = parse_mac(*mac_);
    if (!done.mac || !is_assignable(*done.mac)) {
      throw UsageError(
          fmt::format("--mac: give a unicast address such as 02:00:00:00:00:01, not '{}'",
                      printable(mac_->substr(0, 40))));
    }
  }
  if (cpus_) {
    const auto cpus = host::parse_whole_cpu_list(*cpus_);
    if (!cpus) {
      throw UsageError(
          fmt::format("--cpu: give a core or a list of them, such as 2, 1-3 or 1,3, not '{}'",
                      printable(cpus_->substr(0, 40))));
    }
    done.placement.cpus = *cpus;
  }
  if (rx_timer_) done.engine.chip.rx_timer = std::chrono::microseconds(*rx_timer_);
  if (batch_time_) done.engine.batch_time = std::chrono::microseconds(*batch_time_);
  done.tap_port.trusts_checksums = done.engine.chip_checksums;
  done.engine.buffers = buffer_mode(buffers_);
  if (emulate_->count() != 0) {
    if (!done.tap.empty() && emulation_.wire == done.tap) {
      throw UsageError("--emulate and --tap name the same interface; give the wire another name");
    }
    done.emulation = emulation_;
    done.emulation->options.chip = chip_.value_or("");
    done.emulation->options.usb = emu::parse_usb_speed(usb_);
  }
  return done;
}

}  // namespace usbeth::cli
