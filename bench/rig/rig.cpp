#include "rig/rig.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "rig/text.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {

Finished run_plan(const Options& options, const Plan& plan) {
  const auto subjects = choose_subjects(options, list_candidates());
  const double seconds_each = estimate_seconds(plan);
  double seconds_after = seconds_each * static_cast<double>(subjects.size());
  return run_on_adapters(options, subjects, seconds_after, [&](AdapterRun& adapter) {
    seconds_after -= seconds_each;
    const Plan steps = adapter.prepare(plan);
    double left = estimate_seconds(steps) + seconds_after;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      adapter.run_step(steps[i],
                       fmt::format("[{} {}/{}, {} left] {}", adapter.subject().interface, i + 1,
                                   steps.size(), describe_seconds(left), describe(steps[i])));
      left -= estimate_seconds(steps, i, i + 1);
    }
  });
}

Finished run_on_adapters(const Options& options, const std::vector<Subject>& subjects,
                         double seconds, const std::function<void(AdapterRun&)>& work) {
  using result::Status;
  if (::geteuid() != 0) throw Error("changing drivers and settings needs root; run it with sudo");
  const auto found_board = board::Control::find();
  const board::Control* board = found_board ? &*found_board : nullptr;
  const board::SpeedGuard full_speed(board, false);
  ResultWriter writer(options);
  result::Result& result = writer.result();
  result.machine.iperf3_version = check_local_iperf3();
  host::hold_stop_signals();

  Strings names;
  for (const Subject& subject : subjects) names.push_back(subject.interface);
  log::info(fmt::format(
      "Measuring {} takes about {}. Ctrl-C stops, restores everything and keeps what was measured.",
      fmt::join(names, " and "), describe_seconds(seconds)));
  bool restored = true, saved = true;
  try {
    for (const Subject& subject : subjects) {
      AdapterRun adapter(options, subject, writer, board);
      work(adapter);
      restored &= adapter.finish();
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
  return {std::move(result), writer.path(), restored && saved, succeeded};
}

}  // namespace usbeth::rig
