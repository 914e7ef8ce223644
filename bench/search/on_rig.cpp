#include "search/on_rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "observe/target.hpp"
#include "report/analysis.hpp"
#include "report/bottleneck.hpp"
#include "result/metrics.hpp"
#include "rig/rig.hpp"
#include "rig/text.hpp"
#include "tune/persistence.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::search {
namespace {

rig::Subject only_subject(const rig::Options& options) {
  const auto subjects = rig::choose_subjects(options, rig::list_candidates());
  if (subjects.size() > 1)
    throw UsageError("there are several adapters; choose one with --adapter");
  if (subjects.front().driven) {
    throw Error(fmt::format(
        "a running usbeth has {}; stop it, and give its options with --current='OPTIONS'",
        subjects.front().interface));
  }
  return subjects.front();
}

std::optional<Measurement> measurement_of(const result::Metrics& metrics, const Goal& goal) {
  const auto value = metrics.find(goal.metric), mbit = metrics.find("total_mbit");
  if (value == metrics.end() || mbit == metrics.end() || value->second <= 0) return std::nullopt;
  const auto full = [&](const std::string& way) {
    const auto share = metrics.find(way + "_ceiling_pct");
    return !metrics.contains(way + "_mbit") ||
           (share != metrics.end() && report::fills_wire(share->second));
  };
  return Measurement{value->second, mbit->second, full("tx") && full("rx")};
}

// Short, as it runs many times and decides little.
rig::Step closed_loop_step(Request request, const Candidate& candidate) {
  rig::Options& options = request.options;
  request.goal = goals().front();
  options.workloads = {std::string(closed_loop_workload)};
  std::erase_if(options.settings, [](const auto& each) { return !each.starts_with("iperf-cpu"); });
  options.neighbour.clear();
  if (!options.on_board) options.seconds = 1;
  options.warm_up = 0.2;
  return step_for(request, candidate);
}

}  // namespace

rig::Step step_for(const Request& request, const Candidate& candidate) {
  rig::Options options = request.options;
  for (const std::string& setting : options.settings) {
    constexpr std::array of_the_load{"streams", "connections", "payload",
                                     "mbit",    "pps",         "iperf-cpu"};
    if (std::ranges::count(of_the_load, setting.substr(0, setting.find('='))) != 0) continue;
    // The advice would not reproduce what was measured.
    throw UsageError(
        fmt::format("in a search, --set takes only {}, not '{}'; set the machine up first, or give "
                    "usbeth's options with --current",
                    report::listed({of_the_load.begin(), of_the_load.end()}), printable(setting)));
  }
  options.drivers = {candidate.driver};
  if (options.workloads.empty()) options.workloads = {std::string(request.goal.workload)};
  if (!options.on_board) options.seconds = options.seconds.value_or(usual_window_seconds);
  options.repeats = 1;
  options.trace = false;
  for (const auto& [setting, value] : candidate.settings) {
    options.settings.push_back(report::joined({setting, value}, "="));
  }
  const rig::Plan plan = rig::make_plan(options);
  if (plan.size() != 1) {
    throw UsageError(
        "a search needs one workload at one rate; fix its series with --set, as in --set mbit=500");
  }
  rig::Step step = plan.front();
  const bool timed = request.goal.metric == "rtt_p99_ms";
  if (step.load.kind == rig::Kind::idle || (timed && !step.load.ping && !step.load.connections)) {
    throw UsageError(fmt::format("{} has no {}; try --workload {}", step.load.name,
                                 step.load.ping ? "load" : "pings", request.goal.workload));
  }
  if (!candidate.settings.empty()) step.sweep = {"settings", candidate.settings_text()};
  return step;
}

Space space_for(const Request& request) {
  const auto controller = observe::find_target(only_subject(request.options).interface)
                              .controller.value_or(host::Controller{});
  return make_space(request.goal, request.current, host::list_cores(), controller.interrupt_cpus(),
                    std::ranges::none_of(controller.lines, &host::InterruptLine::stuck));
}

Finished search_adapter(const Request& request) {
  const rig::Subject subject = only_subject(request.options);
  const Space space = space_for(request);
  if (tune::is_persisting()) {
    log::warning(
        "every set-up is measured on top of `usbeth tune --persist`, which a new one would "
        "replace; run `sudo usbeth restore` first");
  }
  Finished finished{
      .site = {{subject.interface, subject.usb_port, request.options.consent_flags()}}};
  finished.site.early = host::SystemFiles().exists(fmt::format(
      "/etc/systemd/system/multi-user.target.wants/usbeth-early@{}.service", subject.interface));
  const double deadline = rig::now() + request.seconds;
  const auto work = [&](rig::AdapterRun& adapter) {
    // Some checks need the kernel's driver, so all are made now.
    rig::Plan seeds;
    for (const Candidate& seed : space.seeds) seeds.push_back(step_for(request, seed));
    const rig::Plan usable = adapter.prepare(seeds);
    finished.site.kernel_driver = adapter.result().adapters.front().kernel_driver;
    bool has_closed_loop = true;
    const auto measure = [&](const Candidate& candidate,
                             Stage stage) -> std::optional<Measurement> {
      const auto has_driver = [&](const rig::Step& step) {
        return step.driver.name == candidate.driver;
      };
      if (std::ranges::none_of(usable, has_driver)) return std::nullopt;
      const char* stage_name = stage == Stage::explore ? "explore" : "confirm";
      const auto run = [&](rig::Step step, std::string_view remark) {
        step.workload.parameters["stage"] = stage_name;
        const std::string title =
            fmt::format("[{}, {} left] {}{}", stage_name,
                        rig::describe_seconds(std::max(deadline - rig::now(), 0.0)),
                        printable(candidate.name()), remark);
        return result::derive_metrics(adapter.result(), adapter.run_step(step, title));
      };
      auto measurement = measurement_of(run(step_for(request, candidate), ""), request.goal);
      const bool is_start =
          candidate == space.current || std::ranges::count(space.seeds, candidate) != 0;
      if (!measurement || !has_closed_loop || (stage == Stage::explore && !is_start))
        return measurement;
      const auto metrics = run(closed_loop_step(request, candidate), ", echo");
      if (metrics.contains("requests_per_s")) {
        measurement->requests_per_s = metrics.at("requests_per_s");
      } else if (stage == Stage::explore && candidate == space.current) {
        has_closed_loop = false;  // the far end answers no ping
      }
      return measurement;
    };
    finished.outcome = run_search(space, request.goal, deadline - rig::now(), {measure, rig::now});
    adapter.result().conclusion = conclusion_of(*finished.outcome, request.goal, finished.site);
    adapter.result().advice = advice_of(*finished.outcome, request.goal, finished.site);
  };
  const rig::Finished done =
      rig::run_on_adapters(request.options, {subject}, request.seconds, work);
  const report::Input input{"", done.result};
  finished.site.emulation = report::label_emulation({&input, 1});
  finished.succeeded =
      done.tidy && finished.outcome && finished.outcome->verdict != Verdict::out_of_time;
  return finished;
}

}  // namespace usbeth::search
