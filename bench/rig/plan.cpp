#include "rig/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "host/fields.hpp"
#include "netlink/qdisc.hpp"
#include "rig/text.hpp"
#include "tune/tuning.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

using result::SweepPoint;

constexpr std::size_t most_steps = 100000;
constexpr unsigned largest_datagram = 65507;
constexpr double longest_trace = 1;
// Real chips take seconds to bring a link up.
constexpr double seconds_to_switch = 5;
constexpr double seconds_to_start = 0.3;

// The board's figures are steady, and each of its seconds takes the host about this many.
constexpr double board_slowdown = 10;
constexpr double board_seconds = 0.8;
constexpr double board_ping_seconds = 1;
constexpr double board_soak_seconds = 3;
constexpr double board_trace_seconds = 0.1;
constexpr double board_warm_up = 0.25;
constexpr double board_short_warm_up = 0.15;
constexpr unsigned board_streams = 10;

constexpr std::string_view rps_setting = "rps-cpus";
constexpr std::string_view qdisc_setting = "qdisc";

struct Range {
  unsigned least;
  unsigned most;
};

const std::map<std::string, Range, std::less<>> setting_ranges{
    {"streams", {1, 2 * streams_per_server}},
    {"connections", {1, 1000}},
    {"payload", {16, 1000000}},
    {"mbit", {0, 100000}},
    {"pps", {1, 100000000}},
    {"iperf-cpu", {0, 1023}},
    {"irq-cpu", {0, 1023}},
    {"clock", {1, 100000}},
    // Below 1280 the interface would lose its IPv6 addresses.
    {"mtu", {1280, 65535}}};

SweepPoint read_assignment(std::string_view text) {
  while (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t equals = text.find_first_of("= ");
  if (equals == std::string_view::npos) return {std::string(text), ""};
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

std::vector<SweepPoint> read_sweep(std::string_view text) {
  const auto [name, list] = read_assignment(text);
  std::vector<SweepPoint> points;
  for (const auto& value : split(list, ',')) {
    if (name.empty() || value.empty()) {
      throw UsageError(fmt::format("write --sweep as NAME=V1,V2, such as rx-urbs=4,16, not '{}'",
                                   printable(text)));
    }
    if (std::ranges::count(points, value, &SweepPoint::value) == 0) points.push_back({name, value});
  }
  return points;
}

unsigned read_setting(const SweepPoint& setting) {
  if (setting.parameter == "clock" && setting.value == "max") return 0;
  const Range range = setting_ranges.at(setting.parameter);
  const auto value = host::number_in(setting.value);
  if (!value || *value < range.least || *value > range.most) {
    throw UsageError(fmt::format("for {}, give a whole number from {} to {}, not '{}'",
                                 setting.parameter, range.least, range.most,
                                 printable(setting.value)));
  }
  return static_cast<unsigned>(*value);
}

std::string read_qdisc(const std::string& kind) {
  if (netlink::is_simple_qdisc(kind)) return kind;
  throw UsageError(
      fmt::format("for {}, give fq_codel, cake, sfq, fq, codel, pfifo or bfifo, not '{}'",
                  qdisc_setting, printable(kind)));
}

// The driver validates the name and the value. Its flags take "on" and "off".
void set_usbeth_option(Step& step, const SweepPoint& option) {
  if (!step.driver.usbeth) return;
  const std::string flag = "--" + option.parameter;
  std::erase_if(step.usbeth_options, [&](const std::string& word) {
    return word == flag || word.starts_with(flag + "=");
  });
  step.usbeth_options.push_back(option.value.empty() ? flag : flag + "=" + option.value);
}

// False if the workload has no such parameter.
bool apply_setting(Step& step, const SweepPoint& setting) {
  const std::string& name = setting.parameter;
  if (!is_setting(name)) {
    set_usbeth_option(step, setting);
    return true;
  }
  if (name == rps_setting) {
    step.placement.rps_cpus = tune::read_rps_cpus(name, setting.value);
    return true;
  }
  if (name == qdisc_setting) {
    step.placement.qdisc = read_qdisc(setting.value);
    return true;
  }
  const unsigned value = read_setting(setting);
  Load& load = step.load;
  const std::map<std::string_view, std::optional<unsigned>*> placements{
      {"iperf-cpu", &step.placement.iperf_cpu},
      {"irq-cpu", &step.placement.irq_cpu},
      {"mtu", &step.placement.mtu},
      {"clock", &step.placement.clock_mhz}};
  if (placements.contains(name)) {
    *placements.at(name) = value;
    return true;
  }
  const std::map<std::string_view, std::optional<unsigned>*> parameters{
      {"streams", &load.streams},
      {"connections", &load.connections},
      {"payload", &load.payload},
      {"mbit", &load.mbit},
      {"pps", &load.pps}};
  auto& parameter = *parameters.at(name);
  if (!parameter) return false;
  parameter = value;
  if (name == "mbit") load.per_gigabit = false;
  if (load.series.starts_with(name + "=")) load.series = {};
  return true;
}

// Under the name that a result has for it.
SweepPoint recorded(const Load& load, SweepPoint point) {
  if (point.parameter == "pps") point.parameter = "offered-pps";
  if (point.parameter == "clock") point.parameter = "cpu-mhz";
  if (point.parameter == "mbit") {
    point.parameter = mbit_name(load);
    if (host::number_in(point.value) == 0U) point.value = "unlimited";
  }
  return point;
}

void record_workload(Step& step) {
  const Load& load = step.load;
  step.workload = describe(load);
  if (load.kind == Kind::tcp && load.tx) step.workload.zero_copy = step.zero_copy;
  const auto add = [&](const char* name, std::optional<unsigned> value) {
    if (value.value_or(0) == 0 && (!value || load.kind != Kind::route)) return;
    const auto point = recorded(load, {name, std::to_string(*value)});
    if (!step.sweep || step.sweep->parameter != point.parameter) {
      step.workload.parameters[point.parameter] = point.value;
    }
  };
  // With a parameter of its own for each speed of link, no two such adapters would be compared.
  if (load.kind != Kind::datagrams || !load.per_gigabit) add("mbit", load.mbit);
  add("connections", load.connections);
  add("pps", load.pps);
  // Beside another sweep, this is all that tells the points of a series apart.
  if (load.name.starts_with("tcp-streams")) add("streams", load.streams);
}

// The limits of a setting that depend on the workload.
void check_limits(const Load& load) {
  const auto refuse = [&](std::string_view name, unsigned most) {
    throw UsageError(fmt::format("for {} in {}, give at most {}", name, load.name, most));
  };
  const bool over_tcp = describe(load).protocol == "tcp";
  if (!over_tcp && load.payload > largest_datagram) refuse("payload", largest_datagram);
  const bool has_spare_server = load.kind == Kind::tcp && load.tx != load.rx;
  if (!has_spare_server && load.streams > streams_per_server) refuse("streams", streams_per_server);
}

// False if the workload has no such parameter.
bool move_to_point(Step& step, const SweepPoint& point) {
  if (!apply_setting(step, point)) return false;
  if (!step.sweep) step.sweep = recorded(step.load, point);
  return true;
}

// One step for each point of the workload's own series.
void add_points(Plan& plan, Step step) {
  if (!step.load.series.empty()) {
    for (const auto& point : read_sweep(step.load.series)) {
      Step next = step;
      move_to_point(next, point);
      next.load.per_gigabit = step.load.per_gigabit;
      add_points(plan, next);
    }
    return;
  }
  check_limits(step.load);
  if (step.driver.one_frame && !step.runs_usbeth_capture()) {
    // Without chip segmentation, or one record would still be many frames.
    set_usbeth_option(step, {"tx-frames", "1"});
    set_usbeth_option(step, {"no-tso", ""});
  }
  record_workload(step);
  plan.push_back(std::move(step));
}

template <typename Entry>
std::vector<Entry> choose(std::span<const Entry> table, const Strings& names,
                          std::string_view what) {
  std::vector<Entry> chosen;
  for (const auto& name : names) {
    if (name != "all" && std::ranges::count(table, name, &Entry::name) == 0) {
      throw UsageError(fmt::format("unknown {} '{}'; choose from {}", what, printable(name),
                                   fmt::join(names_of(table), ", ")));
    }
    for (const Entry& entry : table) {
      const bool named = name == "all" || name == entry.name;
      if (named && std::ranges::count(chosen, entry.name, &Entry::name) == 0)
        chosen.push_back(entry);
    }
  }
  return chosen;
}

// A workload on a driver, before any setting.
Step make_step(const Options& options, const Preset& preset, const Driver& driver, Load load) {
  double seconds = load.seconds > 0 ? load.seconds : preset.seconds;
  double warm_up = preset.warm_up;
  if (options.on_board) {
    seconds = load.seconds > 0 ? board_soak_seconds
              : load.ping      ? board_ping_seconds
                               : board_seconds;
    warm_up = board_warm_up;
    if (load.board_seconds > 0) {
      seconds = load.board_seconds;
      warm_up = board_short_warm_up;
    }
    if (load.streams > 1U) load.streams = std::max(*load.streams, board_streams);
  }
  load.seconds = options.seconds.value_or(seconds);
  load.warm_up = load.kind == Kind::idle ? 0 : options.warm_up.value_or(warm_up);
  const bool zero_copy = options.zero_copy || preset.zero_copy || options.on_board;
  return {.driver = driver,
          .load = load,
          .zero_copy = zero_copy && !options.no_zero_copy,
          .on_board = options.on_board};
}

// One repeat on one driver.
Plan make_repeat(const Options& options, const Preset& preset, const Driver& driver) {
  Strings settings = preset.settings.empty() ? Strings{} : split(preset.settings, ',');
  append(settings, options.settings);
  std::vector<Step> bases;
  const auto usual = options.neighbour.empty() || preset.workloads == "all"
                         ? preset.workloads
                         : "neighbour-tx,neighbour-rx";
  const Strings names = options.workloads.empty() ? split(usual, ',') : options.workloads;
  for (const Load& load : choose(workloads(), names, "workload")) {
    Step& step = bases.emplace_back(make_step(options, preset, driver, load));
    for (const auto& text : settings) apply_setting(step, read_assignment(text));
    if (!load.timed_by_rig()) {
      step.load.seconds = std::ceil(step.load.seconds);
      step.load.warm_up = std::ceil(step.load.warm_up);
    }
  }

  Plan steps;
  for (const auto& sweep : options.sweeps) {
    const std::size_t size_before = steps.size();
    for (const auto& point : read_sweep(sweep)) {
      for (Step step : bases) {
        if (move_to_point(step, point)) add_points(steps, step);
      }
      if (steps.size() > most_steps) return steps;
    }
    if (steps.size() == size_before) {
      throw UsageError(
          fmt::format("--sweep {} applies to none of the chosen workloads", printable(sweep)));
    }
  }
  for (const Step& base : bases) {
    // A workload's own series has no default, and gives way to a sweep of the same name.
    const auto replaces_series = [&](const std::string& sweep) {
      return base.load.series.starts_with(read_assignment(sweep).parameter + "=");
    };
    if (std::ranges::none_of(options.sweeps, replaces_series)) add_points(steps, base);
  }
  return steps;
}

void add_traced(Plan& plan, Step step) {
  const Kind kind = step.load.kind;
  if (kind == Kind::idle || kind == Kind::lossless || kind == Kind::capture) return;
  step.traced = true;
  const bool brief = step.on_board && step.load.timed_by_rig();
  step.load.seconds = std::min(step.load.seconds, brief ? board_trace_seconds : longest_trace);
  step.load.warm_up = std::min(step.load.warm_up, 1.0);
  step.workload.seconds = step.load.seconds;
  step.workload.warm_up_seconds = step.load.warm_up;
  plan.push_back(std::move(step));
}

}  // namespace

Plan make_plan(const Options& options) {
  const Preset preset = choose(presets(), {options.preset}, "preset").front();
  auto order = choose(
      drivers(),
      expand_all_drivers(options.drivers.empty() ? split(preset.drivers, ',') : options.drivers),
      "driver");
  const bool has_usbeth = std::ranges::any_of(order, &Driver::usbeth);
  Strings named = options.sweeps;
  append(named, options.settings);
  for (const auto& text : named) {
    if (!has_usbeth && !is_setting(read_assignment(text).parameter)) {
      throw UsageError(fmt::format(
          "'{}' is no setting of the rig, and an option of usbeth needs usbeth among the drivers",
          printable(text)));
    }
  }

  const unsigned repeats = options.repeats.value_or(preset.repeats);
  Plan plan;
  for (unsigned repeat = 0; repeat < repeats; ++repeat) {
    for (const Driver& driver : order) {
      for (Step& step : make_repeat(options, preset, driver)) {
        // A soak is long, so by default it runs once.
        if (step.load.name == "soak" && !options.repeats && repeat > 0) continue;
        step.repeat = repeat;
        plan.push_back(step);
        if (options.trace && preset.trace && repeat + 1 == repeats) add_traced(plan, step);
      }
      if (plan.size() > most_steps) {
        throw UsageError(fmt::format("that is over {} runs; sweep fewer values", most_steps));
      }
    }
    std::ranges::reverse(order);
  }
  if (!options.neighbour.empty() &&
      std::ranges::none_of(plan, [](const Step& step) { return step.load.neighbour; })) {
    throw UsageError("--neighbour runs only in --workload neighbour-tx and neighbour-rx");
  }
  return plan;
}

Step at_link_speed(Step step, double link_mbit) {
  Load& load = step.load;
  if (!std::exchange(load.per_gigabit, false) || link_mbit <= 0) return step;
  load.mbit = std::max(1L, std::lround(load.mbit.value() * link_mbit / 1000));
  const SweepPoint rate = recorded(load, {"mbit", std::to_string(*load.mbit)});
  if (step.sweep && step.sweep->parameter == rate.parameter) step.sweep = rate;
  if (step.workload.parameters.contains(rate.parameter)) {
    step.workload.parameters[rate.parameter] = rate.value;
  }
  return step;
}

bool is_setting(std::string_view name) {
  return name == rps_setting || name == qdisc_setting || setting_ranges.contains(name);
}

bool same_driver(const Step& one, const Step& other) {
  if (one.runs_usbeth_capture() || other.runs_usbeth_capture()) return false;
  return one.driver.name == other.driver.name && one.usbeth_options == other.usbeth_options;
}

bool runs_out(const Step& step) {
  const Load& load = step.load;
  return load.kind == Kind::tcp && load.rx && !load.ping && !load.connections && !load.neighbour &&
         load.streams <= streams_per_server && !step.traced && !step.on_board;
}

double estimate_seconds(const Plan& plan, std::size_t first, std::size_t end) {
  double total = 0;
  for (std::size_t i = first; i < std::min(end, plan.size()); ++i) {
    const Load& load = plan[i].load;
    const bool three_windows = load.neighbour && !plan[i].traced;
    const double trials = load.kind == Kind::lossless ? search_trials : three_windows ? 3 : 1;
    total += trials * seconds_to_start;
    const double traffic = runs_out(plan[i]) ? std::ceil(load.warm_up + load.seconds + tcp_run_out)
                                             : load.warm_up + trials * load.seconds;
    total += plan[i].on_board ? board_slowdown * traffic : traffic;
    if (i == 0 || same_driver(plan[i - 1], plan[i])) continue;
    if (plan[i - 1].driver.takes_adapter() || plan[i].driver.takes_adapter())
      total += seconds_to_switch;
  }
  return total;
}

std::string describe(const Step& step) {
  std::string text = fmt::format("{} {}", step.driver.name, step.load.name);
  for (const auto& [name, value] : step.workload.parameters)
    text += fmt::format(" {}={}", name, value);
  if (step.sweep) text += fmt::format(" {}={}", step.sweep->parameter, step.sweep->value);
  return printable(step.traced ? text + ", traced" : text);
}

}  // namespace usbeth::rig
