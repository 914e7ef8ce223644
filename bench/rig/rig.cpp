#include "rig/rig.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "observe/target.hpp"
#include "rig/driving.hpp"
#include "rig/path.hpp"
#include "rig/preflight.hpp"
#include "rig/result_writer.hpp"
#include "rig/setup.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

using result::Status;

constexpr double long_run_seconds = 15;

// One adapter's part of the benchmark.
class AdapterRun {
 public:
  AdapterRun(const Options& options, const Subject& subject, ResultWriter& writer,
             const board::Control* board)
      : options_(options),
        board_(board),
        subject_(subject),
        writer_(writer),
        preflight_(subject, options) {}

  // `seconds_after` is what the other adapters will take. Returns whether all was restored.
  bool run(const Plan& plan, double seconds_after) {
    const Plan steps = prepare(plan);
    double left = estimate_seconds(steps) + seconds_after;
    bool restored = true;
    for (std::size_t i = 0; i < steps.size();) {
      const Step& first = steps[i];
      DriverTurn turn(subject_, first, options_, preflight_, baseline_);
      for (; i < steps.size() && same_driver(first, steps[i]); ++i) {
        const std::string title =
            fmt::format("[{} {}/{}, {} left] {}", subject_.interface, i + 1, steps.size(),
                        describe_seconds(left), describe(steps[i]));
        left -= estimate_seconds(steps, i, i + 1);
        if (!steps[i].traced || preflight_.obstacle(steps[i]).empty())
          run_step(turn, steps[i], title);
      }
      restored &= turn.finish();
    }
    return path_journal_.undo() && restored;
  }

 private:
  // Records the steps that cannot run, and returns the others.
  Plan prepare(const Plan& plan) {
    std::string unusable;
    adapter_.name = subject_.interface;
    try {
      open_path(path_journal_, subject_, options_.wait);
      baseline_ = state_of(subject_.interface);
      adapter_ = describe_adapter(subject_.interface);
      adapter_.server = subject_.server.empty() ? subject_.server6 : subject_.server;
      writer_.result().emulated |=
          observe::ask_driver(subject_.interface).texts["adapter.emulated"] == "true";
      introduce();
    } catch (const Error& error) {
      unusable = error.what();
    }
    auto& recorded = writer_.result().adapters.emplace_back(adapter_);

    Plan steps;
    std::map<std::string, std::set<std::string_view>> skipped;
    for (const Step& step : plan) {
      if (step.traced && adapter_.usb_port.empty()) continue;
      const std::string reason = unusable.empty() ? preflight_.obstacle(step) : unusable;
      if (reason.empty()) {
        steps.push_back(step);
      } else if (!step.traced) {
        result::Run run = blank_run(subject_.interface, step);
        run.status = Status::skipped;
        run.reason = reason;
        writer_.result().runs.push_back(run);
        const bool for_driver = reason == preflight_.driver_obstacle(step);
        skipped[reason].insert(for_driver ? step.driver.name : step.load.name);
      }
    }
    for (const auto& [reason, names] : skipped) {
      log::warning(
          fmt::format("{}: skipping {}: {}", subject_.interface, fmt::join(names, ", "), reason));
    }
    if (!steps.empty()) recorded.server_iperf3_version = preflight_.server_version();
    return steps;
  }

  void introduce() const {
    Strings facts;
    if (!adapter_.chip.empty()) facts.push_back(adapter_.chip);
    if (!adapter_.kernel_driver.empty()) facts.push_back("driver " + adapter_.kernel_driver);
    if (adapter_.usb_mbit) facts.push_back(fmt::format("USB {} Mbit/s", *adapter_.usb_mbit));
    if (adapter_.link_mbit) facts.push_back(fmt::format("link {} Mbit/s", *adapter_.link_mbit));
    facts.push_back("server " + adapter_.server);
    log::info(fmt::format("{}: {}", subject_.interface, fmt::join(facts, ", ")));
  }

  void run_step(DriverTurn& turn, const Step& step, const std::string& title) {
    result::Run run = blank_run(subject_.interface, step);
    const auto end_as = [&](Status status, const char* reason) {
      run.status = status;
      run.reason = reason;
    };
    if (const double seconds = estimate_seconds({step}); seconds > long_run_seconds) {
      log::info(fmt::format("{}: running for {}", title, describe_seconds(seconds)));
    }
    try {
      measure(turn, step, run);
    } catch (const Interrupted& signal) {
      end_as(Status::interrupted, signal.what());
      writer_.result().runs.push_back(std::move(run));
      throw;
    } catch (const UnmetNeed& error) {
      preflight_.rule_out(error.need, error.what());
      end_as(Status::skipped, error.what());
    } catch (const Skipped& error) {
      end_as(Status::skipped, error.what());
    } catch (const Error& error) {
      end_as(Status::failed, error.what());
    }
    log::info(fmt::format("{}: {}", title, summarise(writer_.result(), run, step.load)));
    // Tracing is an extra, so its absence is told once and not recorded.
    if (!step.traced || run.status != Status::skipped) writer_.add(std::move(run));
  }

  void measure(DriverTurn& turn, const Step& step, result::Run& run) {
    if (const auto reason = preflight_.obstacle(step); !reason.empty()) throw Skipped(reason);
    const std::string& interface = subject_.interface;
    turn.ready(step.load.ipv6);
    // Reports pool only runs with the same parameters.
    if (const Strings differences = turn.differences(); !differences.empty()) {
      const std::string text = fmt::to_string(fmt::join(differences, "; "));
      run.workload.parameters["set-up"] = text;
      preflight_.warn("these runs are reported apart, as " + text);
    }
    record_driver(step, interface);
    undo::Journal journal(undo::unique_journal("bench"));
    const Step placed = with_iperf_cores(step);
    run.placement = place(journal, placed, interface);
    try {
      observe::Meter meter(interface);
      run_traffic({subject_, placed, interface, journal, meter, overloaded_, preflight_.far(),
                   options_.port, adapter_.link_mbit.value_or(0),
                   static_cast<double>(options_.wait), board_},
                  run);
    } catch (const Error&) {
      turn.check();  // the better reason, if usbeth has ended
      throw;
    }
  }

  void record_driver(const Step& step, const std::string& interface) {
    auto& setups = writer_.result().drivers;
    const auto same = [&](const result::DriverSetup& setup) {
      return setup.adapter == adapter_.name && setup.driver == step.driver.name;
    };
    if (std::ranges::any_of(setups, same)) return;
    setups.push_back(describe_driver(adapter_, std::string(step.driver.name), interface));
  }

  const Options& options_;
  const board::Control* board_;
  const Subject& subject_;
  ResultWriter& writer_;
  undo::Journal path_journal_{undo::unique_journal("bench")};
  Preflight preflight_;
  result::AdapterSetup adapter_;
  netlink::NetworkState baseline_;
  bool overloaded_ = false;  // see Trial
};

}  // namespace

Finished run_plan(const Options& options, const Plan& plan) {
  const auto subjects = choose_subjects(options, list_candidates());
  if (::geteuid() != 0) throw Error("changing drivers and settings needs root; run it with sudo");
  const auto found_board = board::Control::find();
  const board::Control* board = found_board ? &*found_board : nullptr;
  const board::SpeedGuard full_speed(board, false);
  ResultWriter writer(options);
  result::Result& result = writer.result();
  result.machine.iperf3_version = check_local_iperf3();
  host::hold_stop_signals();

  const double seconds_each = estimate_seconds(plan);
  double seconds_after = seconds_each * static_cast<double>(subjects.size());
  Strings names;
  for (const Subject& subject : subjects) names.push_back(subject.interface);
  log::info(fmt::format(
      "Measuring {} takes about {}. Ctrl-C stops, restores everything and keeps what was measured.",
      fmt::join(names, " and "), describe_seconds(seconds_after)));
  bool restored = true, saved = true;
  try {
    for (const Subject& subject : subjects) {
      seconds_after -= seconds_each;
      restored &= AdapterRun(options, subject, writer, board).run(plan, seconds_after);
    }
    result.complete = true;
  } catch (const Interrupted& signal) {
    log::info(fmt::format("Stopped ({}).", signal.what()));
  } catch (const std::exception& error) {
    log::error(error.what());
  }
  try {
    if (!result.runs.empty()) {
      writer.save();
      log::info("Saved. For every figure, run: usbeth report " +
                printable(quote(writer.path().string())));
    }
  } catch (const Error& error) {
    log::error(error.what());
    saved = false;
  }
  const auto any = [&](Status status) {
    return std::ranges::count(result.runs, status, &result::Run::status) != 0;
  };
  const bool succeeded =
      restored && saved && result.complete && any(Status::ok) && !any(Status::failed);
  return {std::move(result), writer.path(), succeeded};
}

}  // namespace usbeth::rig
