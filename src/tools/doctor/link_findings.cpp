// The Ethernet link, and what has gone wrong on it so far.
#include <fmt/core.h>
#include <net/if.h>

#include "doctor/advice.hpp"
#include "host/argv.hpp"
#include "host/fields.hpp"

namespace usbeth::doctor {
namespace {

constexpr std::uint64_t seconds_per_hour = 3600;

std::string times(std::uint64_t count) {
  return count == 1 ? "once" : fmt::format("{} times", count);
}

std::string time_span(std::uint64_t seconds) {
  if (seconds < 120) return fmt::format("{} s", seconds);
  if (seconds < 2 * seconds_per_hour) return fmt::format("{} minutes", seconds / 60);
  const std::uint64_t hours = seconds / seconds_per_hour;
  return hours < 48 ? fmt::format("{} hours", hours) : fmt::format("{} days", hours / 24);
}

std::optional<std::uint64_t> net_count(const ExaminedAdapter& adapter, const std::string& name) {
  return adapter.exam.files.read_number(adapter.net_path(name));
}

// The counters cannot tell when something happened, only since when they count.
struct History {
  std::optional<std::uint64_t> seconds;

  explicit History(const ExaminedAdapter& adapter) : seconds(adapter.count("uptime")) {
    const auto ms = host::number_in(adapter.usb_file("power/connected_duration"));
    if (!adapter.usbeth && ms) seconds = *ms / 1000;
  }
  std::string tell(std::uint64_t count) const {
    return times(count) + (seconds ? " in " + time_span(*seconds) : "");
  }
  bool is_hourly(std::uint64_t count) const {
    return count >= seconds.value_or(0) / seconds_per_hour;
  }
};

Fix faster_link(const ExaminedAdapter& adapter) {
  const std::uint64_t top = adapter.top_mbit();
  if (adapter.fact("link_restricted") == "yes") {
    const char* modes = top > 1000 ? "0x80000000002f" : "0x2f";
    return {"it is set to offer no more; run",
            fmt::format("sudo ethtool -s {} autoneg on advertise {}",
                        host::quote(adapter.interface), top < 1000 ? "0xf" : modes)};
  }
  if (top < 1000) return {"use a port that negotiates, and another cable"};
  return {fmt::format("use a {} port that negotiates, and a cable with all eight wires",
                      top > 1000 ? "2.5 Gbit/s" : "gigabit")};
}

void examine_missing_link(Examination& exam, const ExaminedAdapter& adapter) {
  const std::string text = adapter.net_file("flags");
  const auto flags = host::number_in(text.substr(text.find('x') + 1), 16);
  Fix fix{"check the cable, and the port at its far end"};
  if (!flags || (*flags & IFF_UP) == 0) {
    fix = {flags ? "" : "check the cable, and run",
           fmt::format("sudo ip link set {} up", host::quote(adapter.interface))};
  }
  exam.add(Level::problem, "link", fix.words.empty() ? "its interface is down" : "it has no link",
           "it carries no traffic", fix);
}

void examine_speed(Examination& exam, const ExaminedAdapter& adapter) {
  if (adapter.net_file("operstate") == "down") return examine_missing_link(exam, adapter);
  const auto mbit = adapter.link_mbit();
  if (!mbit) return;
  // The generic drivers never fill that in, which reads as half.
  const bool half = adapter.net_file("duplex") == "half" && !adapter.has_generic_driver();
  const std::uint64_t top = adapter.top_mbit();
  const std::string now =
      fmt::format("the link runs at {} Mbit/s, {} duplex", *mbit, half ? "half" : "full");
  // A phone or a gadget has no cable, and reports a speed of its own making.
  const bool by_cable = adapter.family != nullptr || adapter.count("link_top") || *mbit <= 100;
  if ((*mbit < top && by_cable) || half) {
    // Many a 2.5 Gbit/s adapter is in a gigabit network on purpose.
    exam.add(half || *mbit < 1000 ? Level::problem : Level::note, "link",
             *mbit < top ? fmt::format("{}, though the adapter can do {}", now, top) : now,
             "no driver can go faster than that", faster_link(adapter));
  } else {
    exam.ok("link", fmt::format("the link runs at {} Mbit/s", *mbit));
  }
}

// Start-up scripts and a change of cable account for a few.
void examine_carrier(Examination& exam, const ExaminedAdapter& adapter) {
  constexpr std::uint64_t harmless = 2, flapping = 5;
  auto losses = adapter.count("link_losses");
  if (const auto ups = net_count(adapter, "carrier_up_count"); ups > 0U && !adapter.usbeth)
    losses = *ups - 1;
  if (!losses) return;
  if (losses == 0U) return exam.ok("carrier", "the link has never dropped");
  const History history(adapter);
  const std::string fact = "the link has dropped " + history.tell(*losses);
  if (*losses <= harmless) return exam.ok("carrier", fact);
  Fix fix{
      "unless that was your doing, change the cable or the port at its far end, and replug the "
      "adapter to count afresh"};
  if (adapter.fact("eee") == "yes") {
    fix = {fix.words + ". Energy-Efficient Ethernet can cause it too; to stop offering that, run",
           fmt::format("sudo ethtool --set-eee {} eee off", host::quote(adapter.interface))};
    if (adapter.usbeth) fix = {"start usbeth without --eee; if it goes on, change the cable"};
  }
  exam.add(*losses >= flapping && history.is_hourly(*losses) ? Level::problem : Level::note,
           "carrier", fact, "each time, traffic stops for seconds", fix);
}

void examine_recoveries(Examination& exam, const ExaminedAdapter& adapter) {
  const auto count =
      adapter.usbeth ? adapter.count("recoveries") : net_count(adapter, "queues/tx-0/tx_timeout");
  if (!count) return;
  if (count == 0U) return exam.ok("recoveries", "it has never needed a recovery");
  const History history(adapter);
  const char* effect = "each time, traffic stops until the adapter is back";
  const std::string words =
      "plug it straight into another port, with another USB cable or a stronger power supply";
  if (!adapter.usbeth) {
    return exam.add(count > 1U && history.is_hourly(*count) ? Level::problem : Level::note,
                    "recoveries", "transmission has timed out " + history.tell(*count), effect,
                    {words});
  }
  exam.add(adapter.count("recoveries_last_hour") > 1U ? Level::problem : Level::note, "recoveries",
           fmt::format("usbeth has had to recover it {}; the last cause: {}", history.tell(*count),
                       adapter.fact("recovery_cause")),
           effect,
           {words + "; to list the recoveries, run",
            "usbeth stats --tap " + host::quote(adapter.interface)});
}

void examine_errors(Examination& exam, const ExaminedAdapter& adapter) {
  // TCP slows down markedly from about one loss in a thousand frames.
  constexpr std::uint64_t harmless = 9, frames_per_error = 1000;
  const auto both_ways = [&](const std::string& name) -> std::optional<std::uint64_t> {
    if (adapter.usbeth) return adapter.count(name);  // a TAP's own counters hide them
    const auto rx = net_count(adapter, "statistics/rx_" + name),
               tx = net_count(adapter, "statistics/tx_" + name);
    return rx && tx ? std::optional(*rx + *tx) : std::nullopt;
  };
  const auto errors = both_ways("errors"), packets = both_ways("packets");
  if (!errors || !packets) return;
  if (errors == 0U) return exam.ok("errors", "it has counted no error");
  const std::string fact = fmt::format("it has counted {} error{} beside {} good frames", *errors,
                                       errors == 1U ? "" : "s", *packets);
  if (*errors <= harmless || *errors < *packets / frames_per_error) return exam.ok("errors", fact);
  exam.add(Level::problem, "errors", fact, "each loses a frame, and TCP then slows down",
           {"change the Ethernet cable, and plug the adapter straight into another USB port"});
}

}  // namespace

void examine_link(Examination& exam, const ExaminedAdapter& adapter) {
  examine_speed(exam, adapter);
  examine_carrier(exam, adapter);
  examine_recoveries(exam, adapter);
  examine_errors(exam, adapter);
}

}  // namespace usbeth::doctor
