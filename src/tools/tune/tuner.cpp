#include "tune/tuner.hpp"

#include <algorithm>
#include <map>

#include "host/cpus.hpp"
#include "host/threads.hpp"

namespace usbeth::tune {
namespace {

using observe::Target;

class Tuner {
 public:
  Tuner(undo::Journal& journal, const TuneOptions& options) : journal_(journal), options_(options) {
    for (const host::Core& core : host::list_cores(journal.files())) {
      cores_.push_back(core.cpu);
      if (core.kind != host::CoreKind::little) big_cores_.push_back(core.cpu);
    }
  }

  std::vector<TuningStep> run(const std::vector<Target>& targets) {
    // usbeth chose its cores by where the interrupt was, so its interrupts come first and stay.
    for (const bool usbeth : {true, false}) {
      for (const Target& target : targets) {
        if (target.usbeth == usbeth) place_interrupts(target);
      }
    }
    for (const Target& target : targets) place_napi(target);
    for (const Target& target : targets) tune_queues(target);
    for (const Target& target : targets) tune_ncm(target.interface);
    step("cpu", [this] {
      if (!options_.khz) return set_governor(journal_, options_.governor);
      return fix_cpu_clock(journal_, options_.khz == 0U ? std::nullopt : options_.khz);
    });
    return std::move(steps_);
  }

 private:
  // Returns whether the machine now has it.
  template <typename Change>
  bool step(std::string_view name, Change change) {
    if (options_.skipped.contains(std::string(name))) return false;
    const std::size_t before = journal_.changes();
    Outcome outcome = change();
    const bool applied = outcome.applied();
    steps_.push_back({name, std::move(outcome), applied && journal_.changes() != before});
    return applied;
  }

  void place_interrupts(const Target& target) {
    if (!target.controller) return;
    const auto& lines = target.controller->lines;
    const bool any_fired = std::ranges::any_of(lines, &host::InterruptLine::has_fired);
    for (const host::InterruptLine& line : lines) {
      const bool spare = any_fired ? !line.has_fired : &line != &lines.front();
      if (spare || interrupt_cores_.contains(line.number)) continue;
      place(line, target.usbeth);
    }
  }

  void place(const host::InterruptLine& line, bool stay) {
    auto& busy = interrupt_cores_[line.number];
    if (line.cpu) busy = {*line.cpu};
    if (big_cores_.empty()) return;
    // From the last core down, as the first tends to have the most other work.
    const unsigned usual =
        stay && line.cpu ? *line.cpu : big_cores_.rbegin()[turn_++ % std::ssize(big_cores_)];
    const unsigned cpu = options_.irq_cpu.value_or(usual);
    if (step("irq", [&] { return move_interrupt(journal_, line, cpu); })) {
      busy = {cpu};
    } else if (cpu != line.cpu &&
               step("irq", [&] { return pin_interrupt_thread(journal_, line.number, cpu); })) {
      busy.push_back(cpu);
    }
  }

  // The cores that have neither the target's interrupt nor a NAPI thread.
  std::vector<unsigned> free_cores(const Target& target) const {
    std::vector<unsigned> free = cores_;
    const auto remove = [&](const std::vector<unsigned>& busy) {
      for (const unsigned cpu : busy) std::erase(free, cpu);
    };
    remove(napi_cores_);
    if (!target.controller) return free;
    for (const auto& line : target.controller->lines) {
      if (interrupt_cores_.contains(line.number)) remove(interrupt_cores_.at(line.number));
    }
    if (target.usbeth) remove(host::cores_busy_with(*target.controller, journal_.files()));
    return free;
  }

  // r8152 is at its best with this thread on a core of its own, and RPS on the rest.
  void place_napi(const Target& target) {
    if (!step("napi", [&] { return set_threaded_napi(journal_, target.interface); })) return;
    const std::vector<unsigned> free = free_cores(target);
    const auto core = std::ranges::find_first_of(free, big_cores_);
    if (free.size() < 2 || core == free.end()) return;
    if (step("napi", [&] { return pin_napi_thread(journal_, target.interface, *core); })) {
      napi_cores_.push_back(*core);
    }
  }

  void tune_queues(const Target& target) {
    const std::string& name = target.interface;
    step("rps", [&] {
      if (options_.rps_cpus) return set_rps(journal_, name, *options_.rps_cpus);
      const std::vector<unsigned> free = free_cores(target);
      if (free.empty())
        return Outcome{"RPS on " + name, "there is no core besides the interrupt's"};
      return set_rps(journal_, name, free);
    });
    step("xps", [&] { return spread_transmit_queues(journal_, name); });
    step("qdisc", [&] {
      if (!options_.qdisc.empty()) return set_root_qdisc(journal_, name, options_.qdisc);
      if (target.usbeth) return Outcome{"usbeth's own fair queue on " + name, ""};
      return set_fair_queue(journal_, name);
    });
  }

  void tune_ncm(const std::string& interface) {
    if (read_ncm_settings(interface, journal_.files()).empty()) return;
    step("ncm",
         [&] { return set_ncm_receive_size(journal_, interface, options_.may_interrupt_uplink); });
    step("ncm", [&] { return set_ncm_transmit_size(journal_, interface); });
    step("ncm", [&] { return set_ncm_timer(journal_, interface); });
  }

  undo::Journal& journal_;
  const TuneOptions& options_;
  std::vector<unsigned> cores_;
  std::vector<unsigned> big_cores_;
  std::ptrdiff_t turn_ = 0;
  std::map<unsigned, std::vector<unsigned>> interrupt_cores_;  // by interrupt, with its thread's
  std::vector<unsigned> napi_cores_;
  std::vector<TuningStep> steps_;
};

}  // namespace

std::vector<TuningStep> tune(undo::Journal& journal, const std::vector<Target>& targets,
                             const TuneOptions& options) {
  return Tuner(journal, options).run(targets);
}

}  // namespace usbeth::tune
