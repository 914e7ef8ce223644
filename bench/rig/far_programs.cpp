#include "rig/far_programs.hpp"

#include <fmt/core.h>

#include "rig/clients.hpp"
#include "rig/text.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr double far_patience = 30;

}  // namespace

FarPrograms::FarPrograms(const Trial& trial, const std::vector<Argv>& commands) : trial_(trial) {
  std::string typed;
  for (const Argv& command : commands) {
    if (trial.far != nullptr) children.emplace_back(trial.far->command(command));
    typed += (typed.empty() ? "" : " & ") + join_quoted(command);
  }
  if (trial.far == nullptr) {
    log::info(fmt::format("Type this at the far end, within {}:\n  {}",
                          describe_seconds(trial.options.wait), typed));
  }
}

void FarPrograms::await_traffic(const Counter& count, result::Count before, result::Count least) {
  double since = now();
  const auto flowing = [&] {
    const result::Count counted = count();
    if (counted - before >= least) return true;
    for (Child& child : children) {
      if (!child.running()) throw FalseStart("at the far end, " + error_of(child));
    }
    if (children.empty() && now() - since > 1) {
      before = counted;
      since = now();
    }
    return false;
  };
  if (wait_until(children.empty() ? trial_.options.wait : far_patience, flowing, 0.01)) return;
  if (!children.empty())
    throw Error("the far end's traffic did not reach " + trial_.subject.interface);
  throw UnmetNeed(
      Need::typing,
      "no traffic came from the far end; type the commands that are shown, or give a prefix such "
      "as --far 'ssh HOST'");
}

void FarPrograms::await_end(const Counter& count, result::Count least) {
  for (Child& child : children) {
    if (!child.wait(far_patience)) throw Error("the far end's program did not end");
  }
  for (const double end = now() + far_patience; children.empty() && now() < end;) {
    const result::Count before = count();
    pause(1.2);
    if (count() - before < least) return;
  }
}

std::string FarPrograms::error_of(const Child& child) const {
  const std::string failure =
      trial_.step.load.kind == Kind::route ? iperf3_failure(child) : child.last_error();
  return failure.empty() ? "the traffic went by another way than " + trial_.subject.interface : failure;
}

}  // namespace usbeth::rig
