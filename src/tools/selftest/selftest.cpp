#include "selftest/selftest.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>

#include "host/command_prefix.hpp"
#include "host/own_program.hpp"
#include "host/process.hpp"
#include "selftest/checks.hpp"
#include "selftest/mirror.hpp"
#include "service/startup.hpp"
#include "usbeth/log.hpp"

namespace usbeth::selftest {
namespace {

using namespace std::chrono_literals;

constexpr auto link_patience = 20s;
// A switch that runs the spanning tree protocol blocks a new link for 30 s.
constexpr Duration partner_patience = 35s;

// Before the takeover, which gives up the privilege that it needs.
std::unique_ptr<host::Child> start_mirror(const Request& request) {
  const std::string program = host::own_program();
  host::Argv command{program, "selftest", "--mirror", "--peer", request.peer};
  if (!request.far_prefix.empty()) {
    const char* script = R"([ -x "$0" ] && exec "$0" "$@"; exec usbeth "$@")";
    command = host::CommandPrefix(host::split_words(request.far_prefix))
                  .command({"sh", "-c", script, program, "selftest", "--mirror"});
  } else if (request.peer.empty()) {
    return nullptr;
  }
  auto mirror = std::make_unique<host::Child>(command);
  const auto ready = [&] { return mirror->output().find(mirror_ready) != std::string::npos; };
  host::wait_until(20, [&] { return ready() || !mirror->running(); });
  if (ready()) return mirror;
  throw Error(fmt::format("the mirror did not start ({}); it needs usbeth and root where it runs",
                          mirror->last_error()));
}

void raise_peer(undo::Journal& journal, const std::string& name) {
  try {
    if (!name.empty()) undo::change(journal, undo::LinkFlag{name, IFF_UP, true});
  } catch (const Error& error) {
    throw Error(fmt::format("--peer {}: {}; see `ip link`", name, error.what()));
  }
}

Ipv4 own_address(const Request& request, const takeover::Takeover* takeover) {
  if (request.own_address) return *request.own_address;
  for (const auto& each : takeover ? takeover->addresses() : std::vector<netlink::Address>{}) {
    if (each.family == AF_INET) return {each.local[0], each.local[1], each.local[2], each.local[3]};
  }
  throw UsageError("the adapter has no IPv4 address to reach --server from; give --address");
}

class Selftest {
 public:
  Selftest(service::Config& config, const Request& request) : config_(config), request_(request) {}

  Outcome run() {
    const auto mirror = start_mirror(request_);
    std::string trouble;
    try {
      service::MainLoop main;
      service::with_adapter(main, config_,
                            [&](service::DrivenAdapter& adapter) { test(main.loop(), adapter); });
    } catch (const Error& error) {
      if (outcome_.items.empty() || dynamic_cast<const UsageError*>(&error) != nullptr) throw;
      trouble = error.what();
    }
    check_hand_back(trouble);
    return std::move(outcome_);
  }

 private:
  void add(Item item) {
    if (request_.progress) request_.progress(item);
    outcome_.items.push_back(std::move(item));
  }

  void test(EventLoop& loop, service::DrivenAdapter& adapter) {
    const takeover::Takeover* takeover = adapter.takeover();
    if (takeover != nullptr) found_ = takeover->device();
    if (found_ && !request_.peer.empty() && found_->network_interface == request_.peer) {
      throw UsageError("--peer names the adapter itself; name another port on its network");
    }
    if (request_.server) own_ip_ = own_address(request_, takeover);
    undo::Journal journal(undo::unique_journal("selftest"));
    raise_peer(journal, request_.peer);

    outcome_.identity = adapter.identity();
    outcome_.device = found_ ? found_->info : adapter.emulator()->info();
    if (found_) outcome_.controller = found_->controller_driver;
    if (const auto& patch = config_.engine.chip.firmware) outcome_.firmware = patch->version;
    add({"identity", Verdict::pass,
         fmt::format("{}, version {}, {}, USB {} speed{}", outcome_.identity.name,
                     outcome_.identity.version, format_usb_id(outcome_.device.id),
                     name_of(outcome_.device.speed), found_ ? "" : ", emulated")});

    UsbLogger logger(adapter.source());
    try {
      TestNic nic(loop, logger, adapter, config_);
      outcome_.addresses = {nic.address(), nic.engine().chip_address().value_or(nic.address())};
      add({"bring-up", Verdict::pass, fmt::format("{} requests", logger.controls.size())});
      if (check_link(nic)) check_traffic(nic, logger);
    } catch (const Stopped&) {
      log::info("stopped");
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      add({outcome_.items.size() == 1 ? "bring-up" : "transfers", Verdict::fail, error.what()});
    }
    outcome_.controls = std::move(logger.controls);
  }

  bool check_link(TestNic& nic) {
    const LinkState& link = nic.engine().link();
    const TimePoint start = Clock::now();
    if (!nic.wait(link_patience, [&] { return link.up; })) {
      add({"link", Verdict::fail,
           fmt::format("none within {} s; check the cable and the port at its other end",
                       link_patience.count())});
      return false;
    }
    add({"link", Verdict::pass,
         fmt::format("{} Mbit/s, {} duplex, after {:.1f} s", link.mbit,
                     link.full_duplex ? "full" : "half",
                     std::chrono::duration<double>(Clock::now() - start).count())});
    return true;
  }

  void check_traffic(TestNic& nic, UsbLogger& logger) {
    const auto partner =
        request_.server ? make_host_partner(nic, own_ip_, *request_.server, request_.server_port)
                        : make_mirror_partner(nic);
    std::string obstacle = find(*partner);
    const bool found = obstacle.empty();
    for (const Check& check : traffic_checks()) {
      Item item = obstacle.empty() ? check.run({nic, *partner, logger})
                                   : Item{.verdict = Verdict::skip, .detail = obstacle};
      item.name = check.name;
      if (item.verdict == Verdict::fail && &check == traffic_checks().data()) {
        obstacle = "single frames must pass first";
      }
      add(std::move(item));
    }
    if (found) partner->dismiss();
    check_transfers(nic.engine());
    outcome_.complete = found;
  }

  // Returns why the checks cannot run, if they cannot.
  std::string find(Partner& partner) {
    const bool named = request_.server || !request_.peer.empty() || !request_.far_prefix.empty();
    if (!named) log::info("no far end was named, so waiting for a `usbeth selftest --mirror`");
    const TimePoint end = Clock::now() + partner_patience;
    while (Clock::now() < end) {
      if (partner.find()) return "";
    }
    if (!named) return "it needs a far end: give --peer, --far or --server";
    add({"far-end", Verdict::fail,
         "no answer: it is not on the adapter's own network, or no frame crosses"});
    return "the far end does not answer";
  }

  void check_transfers(const engine::Engine& engine) {
    const engine::Counters counters = engine.counters();
    if (!engine.recoveries().empty()) {
      add({"transfers", Verdict::fail, engine.recoveries().front().cause});
    } else {
      add({"transfers", counters.rx.malformed_urbs == 0 ? Verdict::pass : Verdict::fail,
           fmt::format("{} of {} were malformed", counters.rx.malformed_urbs,
                       counters.rx.urbs + counters.tx.urbs)});
    }
  }

  void check_hand_back(std::string trouble) {
    if (!found_) {
      add({"hand-back", Verdict::skip, "an emulated adapter has no kernel driver"});
      return;
    }
    const usb::Device now = usb::find_again(found_->info).value_or(usb::Device{});
    const auto state = [](const usb::Device& device) {
      const std::string driver = device.kernel_driver();
      return fmt::format("configuration {} with {}", device.configuration,
                         driver.empty() ? "no driver" : driver);
    };
    if (trouble.empty() && state(now) != state(*found_)) {
      trouble = fmt::format("it has {}, and had {}", state(now), state(*found_));
    }
    add(trouble.empty() ? Item{"hand-back", Verdict::pass, state(now) + ", as before"}
                        : Item{"hand-back", Verdict::fail, trouble});
  }

  service::Config& config_;
  const Request& request_;
  std::optional<usb::Device> found_;  // unless it is emulated
  Ipv4 own_ip_{};
  Outcome outcome_;
};

}  // namespace

bool Outcome::passed() const {
  return complete && std::ranges::count(items, Verdict::fail, &Item::verdict) == 0;
}

Outcome run(service::Config config, const Request& request) {
  // Long enough for a burst at gigabit to reach the size limit.
  auto& timer = config.engine.chip.rx_timer;
  timer = timer.value_or(500us);
  return Selftest(config, request).run();
}

}  // namespace usbeth::selftest
