#include <memory>

#include "cli/commands.hpp"
#include "cli/driver_options.hpp"
#include "cli/option_types.hpp"

namespace usbeth::cli {

Action add_drive(CLI::App& app) {
  const auto options = std::make_shared<DriverOptions>();
  app.add_option("--tap", options->config.tap, "The interface to create")
      ->type_name("NAME")
      ->required();
  add_switch_off(app, "--no-adopt", options->config.request.adopt,
                 "Leave the TAP without its addresses and routes");
  options->add_adapter(app);
  options->add_receive_tuning(app);
  options->add_transmit_tuning(app);
  datapath::Options& datapath = options->config.datapath;
  add_switch_off(app, "--no-io-uring", datapath.io_uring,
                 "One system call for each received packet");
  add_switch_off(app, "--no-gro", datapath.coalesce_tcp,
                 "Do not coalesce received frames; implies --no-ack-thinning");
  add_switch_off(app, "--no-ack-thinning", datapath.thin_acks,
                 "Pass on every TCP acknowledgement, also a redundant one");
  add_switch_off(app, "--no-window-clamp", datapath.clamp_windows,
                 "Slow this machine's TCP senders by dropping, not by their windows");
  app.add_flag(
         "--udp-gro", datapath.coalesce_udp,
         "Merge UDP too. A firewall then judges many datagrams as one, and tunnels may drop them")
      ->excludes("--no-gro");
  options->add_emulation(app);
  return [options] {
    service::run(options->finish());
    return 0;
  };
}

}  // namespace usbeth::cli
