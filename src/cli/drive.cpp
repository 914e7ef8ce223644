#include <memory>

#include "cli/commands.hpp"
#include "cli/driver_options.hpp"
#include "cli/option_types.hpp"
#include "netlink/tap.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {

Action add_drive(CLI::App& app, bool as_unit) {
  const auto options = std::make_shared<DriverOptions>();
  service::Config& config = options->config;
  config.as_unit = as_unit;
  app.add_option("--tap", config.tap, "The TAP's name (default: that of the adapter's interface)")
      ->each(netlink::check_tap_name)
      ->type_name("NAME");
  add_switch_off(app, "--no-adopt", config.request.adopt,
                 "Leave the TAP without its addresses and routes");
  add_switch_off(app, "--no-carry-back", config.request.carry_back,
                 "Give the interface back as it was, without the TAP's later changes");
  auto* wait =
      app.add_flag("--wait", config.wait, "Wait for the adapter, and for its gateway to answer");
  auto* early = app.add_flag("--early", config.early,
                             "Wait too, but make the TAP at once, for the boot to set up");
  options->add_adapter(app);
  options->add_receive_tuning(app);
  options->add_transmit_tuning(app);
  add_switch_off(app, "--no-io-uring", config.tap_port.io_uring,
                 "One system call for each received packet");
  add_switch_off(app, "--no-gro", config.tap_port.coalesce,
                 "Do not coalesce received frames; implies --no-ack-thinning");
  add_switch_off(app, "--no-ack-thinning", config.tap_port.thin_acks,
                 "Pass on every TCP acknowledgement, also a redundant one");
  // A unit's .conf file from before 0.5 may have it, and must still start the network.
  app.add_flag_callback(
         "--udp-gro",
         [] {
           log::warning("--udp-gro is ignored: the kernel now merges UDP for the sockets that ask");
         })
      ->group("");
  options->add_emulation(app);
  app.get_option("--emulate")->excludes(wait, early);
  return [options] {
    service::run(options->finish());
    return 0;
  };
}

}  // namespace usbeth::cli
