#include "rig/adapter_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "observe/target.hpp"
#include "rig/path.hpp"
#include "rig/setup.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr double long_run_seconds = 15;

}  // namespace

using result::Status;

Plan AdapterRun::prepare(const Plan& plan) {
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
  for (const Step& planned : plan) {
    const Step step = at_link_speed(planned, adapter_.link_mbit.value_or(0));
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

void AdapterRun::introduce() const {
  Strings facts;
  if (!adapter_.chip.empty()) facts.push_back(adapter_.chip);
  if (!adapter_.kernel_driver.empty()) facts.push_back("driver " + adapter_.kernel_driver);
  if (adapter_.usb_mbit) facts.push_back(fmt::format("USB {} Mbit/s", *adapter_.usb_mbit));
  if (adapter_.link_mbit) facts.push_back(fmt::format("link {} Mbit/s", *adapter_.link_mbit));
  facts.push_back("server " + adapter_.server);
  log::info(fmt::format("{}: {}", subject_.interface, fmt::join(facts, ", ")));
}

result::Run AdapterRun::run_step(const Step& planned, const std::string& title) {
  const Step step = at_link_speed(planned, adapter_.link_mbit.value_or(0));
  result::Run run = blank_run(subject_.interface, step);
  if (step.traced && !preflight_.obstacle(step).empty()) return run;
  if (turn_ && !turn_->suits(step)) end_turn();
  if (!turn_) turn_.emplace(subject_, step, options_, preflight_, baseline_);
  const auto end_as = [&](Status status, const char* reason) {
    run.status = status;
    run.reason = reason;
  };
  if (const double seconds = estimate_seconds({step}); seconds > long_run_seconds) {
    log::info(fmt::format("{}: running for {}", title, describe_seconds(seconds)));
  }
  try {
    measure(step, run);
  } catch (const Interrupted& signal) {
    end_as(Status::interrupted, signal.what());
    writer_.add(std::move(run));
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
  // What the user's own commands print may name a user, a host or a path.
  const bool runs_users_command =
      step.load.neighbour || (step.load.needs_far_end() && preflight_.far() != nullptr);
  if (run.status == Status::failed && runs_users_command) run.reason = "the log says why";
  // Tracing is an extra, so its absence is told once and not recorded.
  if (!step.traced || run.status != Status::skipped) writer_.add(run);
  return run;
}

void AdapterRun::measure(const Step& step, result::Run& run) {
  DriverTurn& turn = turn_.value();
  if (const auto reason = preflight_.obstacle(step); !reason.empty()) throw Skipped(reason);
  turn.ready(step.load.ipv6);
  // Reports pool only runs with the same parameters.
  if (const Strings differences = turn.differences(); !differences.empty()) {
    const std::string text = fmt::to_string(fmt::join(differences, "; "));
    run.workload.parameters["set-up"] = text;
    preflight_.warn("these runs are reported apart, as " + text);
  }
  if (!step.runs_usbeth_capture()) record_driver(step);
  undo::Journal journal(undo::unique_journal("bench"));
  const Step placed = with_iperf_cores(step);
  run.placement = place(journal, placed, subject_);
  try {
    observe::Meter meter(subject_.interface);
    run_traffic({options_, subject_, placed, journal, overloaded_, &meter, preflight_.far(),
                 adapter_.link_mbit.value_or(0), board_},
                run);
  } catch (const Error&) {
    turn.check();  // the better reason, if usbeth has ended
    throw;
  }
}

void AdapterRun::record_driver(const Step& step) {
  auto& setups = writer_.result().drivers;
  const auto same = [&](const result::DriverSetup& setup) {
    return setup.adapter == adapter_.name && setup.driver == step.driver.name;
  };
  if (std::ranges::any_of(setups, same)) return;
  setups.push_back(describe_driver(adapter_, std::string(step.driver.name), subject_.interface));
}

void AdapterRun::end_turn() {
  if (turn_) restored_ &= turn_->finish();
  turn_.reset();
}

bool AdapterRun::finish() {
  end_turn();
  return path_journal_.undo() && restored_;
}

}  // namespace usbeth::rig
