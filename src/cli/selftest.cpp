#include "selftest/selftest.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "cli/commands.hpp"
#include "cli/driver_options.hpp"
#include "cli/option_types.hpp"
#include "selftest/mirror.hpp"
#include "usbeth/fd.hpp"
#include "usbeth/log.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::cli {
namespace {

struct SelftestArguments {
  DriverOptions driver;
  selftest::Request request;
  std::string server;
  std::string address;
  std::string output;
  bool mirror = false;
  bool json = false;
};

constexpr const char* selftest_footer =
    R"(The far end must be on the adapter's own network: cabled to it, or on the same switch. --peer and
--far check everything. --server needs nothing but iperf3 there, and leaves out UDP, IPv6 and
wrong checksums.

Examples:
  sudo usbeth selftest --peer eth0 --output selftest.json
  sudo usbeth selftest --server 192.168.1.10)";

std::optional<selftest::Ipv4> read_ipv4(std::string_view option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  selftest::Ipv4 address{};
  if (::inet_pton(AF_INET, text.substr(0, text.find('/')).c_str(), address.data()) == 1) {
    return address;
  }
  throw UsageError(fmt::format("{}: give an IPv4 address, not '{}'", option, text.substr(0, 40)));
}

void print_item(const selftest::Item& item) {
  using enum terminal::Colour;
  const auto if_not_passed = item.verdict == selftest::Verdict::fail ? red : yellow;
  const auto colour = item.verdict == selftest::Verdict::pass ? green : if_not_passed;
  fmt::print("{}  {:<15} {}\n", terminal::paint(name_of(item.verdict), colour), item.name,
             printable(item.detail));
  if (!item.option.empty()) fmt::print("{:<22}to avoid it, run usbeth with {}\n", "", item.option);
  std::fflush(stdout);
}

int test_adapter(SelftestArguments& arguments) {
  selftest::Request& request = arguments.request;
  if (arguments.mirror) {
    selftest::run_mirror(request.peer);
    return 0;
  }
  const service::Config config = arguments.driver.finish();
  request.server = read_ipv4("--server", arguments.server);
  request.own_address = read_ipv4("--address", arguments.address);
  if (config.emulation && !request.server && request.peer.empty() && request.far_prefix.empty()) {
    request.peer = config.emulation->wire;
  }
  if (!arguments.json) request.progress = print_item;
  // Opened now, because a driver gives up the right to write into other users' folders. An earlier
  // report stays until there is a new one.
  Fd output;
  if (!arguments.output.empty()) {
    output.reset(::open(arguments.output.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    if (!output) throw_errno("cannot write " + arguments.output);
  }
  selftest::Outcome outcome;
  try {
    outcome = selftest::run(config, request);
  } catch (const Error&) {
    struct stat file{};
    if (output && ::fstat(output.get(), &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0) {
      ::unlink(arguments.output.c_str());
    }
    throw;
  }
  if (output) {
    const std::string report = selftest::make_report(outcome, USBETH_VERSION, true);
    if ((::ftruncate(output.get(), 0) != 0 && errno != EINVAL) ||
        ::write(output.get(), report.data(), report.size()) != std::ssize(report)) {
      throw_errno("cannot write " + arguments.output);
    }
  }
  if (arguments.json) fmt::print("{}", selftest::make_report(outcome, USBETH_VERSION, false));
  if (outcome.passed()) return 0;
  log::error(outcome.complete ? "the selftest failed" : "the selftest is incomplete");
  return 1;
}

}  // namespace

Action add_selftest(CLI::App& app) {
  const auto arguments = std::make_shared<SelftestArguments>();
  selftest::Request& request = arguments->request;
  app.add_option("-o,--output", arguments->output, "Save a report with the control transfers")
      ->type_name("FILE");
  app.add_flag("--json", arguments->json, "Print JSON");

  app.option_defaults()->group("Far end");
  auto* peer = app.add_option("--peer", request.peer, "Another port of this machine")
                   ->type_name("INTERFACE");
  auto* far = app.add_option("--far", request.far_prefix,
                             "Runs usbeth on another machine, such as 'ssh root@pc'")
                  ->type_name("PREFIX")
                  ->excludes(peer);
  auto* server = app.add_option("--server", arguments->server, "A host that runs iperf3 -s")
                     ->type_name("IP")
                     ->excludes(peer, far);
  add_number(app, "--server-port", request.server_port, 1, 65535, "Its port (default 5201)");
  app.add_option("--address", arguments->address, "Ours, toward it (default: the interface's)")
      ->type_name("IP");
  app.add_flag("--mirror", arguments->mirror, "Be the far end of another machine's selftest")
      ->excludes(far, server);

  app.option_defaults()->group("Adapter");
  arguments->driver.add_adapter(app);
  arguments->driver.add_receive_tuning(app);
  arguments->driver.add_transmit_tuning(app);
  arguments->driver.add_emulation(app);
  app.footer(selftest_footer);
  return [arguments] { return test_adapter(*arguments); };
}

}  // namespace usbeth::cli
