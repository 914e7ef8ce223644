#include "tune/tuner.hpp"

#include <algorithm>
#include <map>

#include "host/cpus.hpp"
#include "host/threads.hpp"

namespace usbeth::tune {
namespace {

class Tuner {
 public:
  Tuner(undo::Journal& journal, const TuneOptions& options)
      : journal_(journal), options_(options) {}

  std::vector<TuningStep> run(const std::vector<Tunable>& subjects) {
    // usbeth chose its cores by where the interrupt was, so its interrupts come first and stay.
    for (const bool usbeth : {true, false}) {
      for (const Tunable& subject : subjects) {
        if (subject.usbeth == usbeth) place_interrupts(subject);
      }
    }
    for (const Tunable& subject : subjects) tune_interface(subject);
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
    const std::size_t before = journal_.size();
    Outcome outcome = change();
    const bool applied = outcome.applied();
    steps_.push_back({name, std::move(outcome), applied && journal_.size() != before});
    return applied;
  }

  void place_interrupts(const Tunable& subject) {
    if (!subject.controller) return;
    const auto& lines = subject.controller->lines;
    const bool any_fired = std::ranges::any_of(lines, &host::InterruptLine::has_fired);
    for (const host::InterruptLine& line : lines) {
      const bool spare = any_fired ? !line.has_fired : &line != &lines.front();
      if (spare || busy_cores_.contains(line.number)) continue;
      place(line, subject.usbeth);
    }
  }

  void place(const host::InterruptLine& line, bool stay) {
    auto& busy = busy_cores_[line.number];
    if (line.cpu) busy = {*line.cpu};
    if (cores_.empty()) return;
    const unsigned usual = stay && line.cpu ? *line.cpu : cores_[turn_++ % cores_.size()];
    const unsigned cpu = options_.irq_cpu.value_or(usual);
    if (step("irq", [&] { return move_interrupt(journal_, line, cpu); })) {
      busy = {cpu};
    } else if (cpu != line.cpu &&
               step("irq", [&] { return pin_interrupt_thread(journal_, line.number, cpu); })) {
      busy.push_back(cpu);
    }
  }

  void tune_interface(const Tunable& subject) {
    const std::string& name = subject.interface;
    std::vector<unsigned> busy;
    for (const auto& line : subject.controller.value_or(host::Controller{}).lines) {
      const auto found = busy_cores_.find(line.number);
      if (found != busy_cores_.end()) std::ranges::copy(found->second, std::back_inserter(busy));
    }
    if (subject.usbeth && subject.controller) {
      const auto pinned = host::cores_busy_with(*subject.controller, journal_.files());
      busy.insert(busy.end(), pinned.begin(), pinned.end());
    }
    step("rps", [&] { return set_rps_away_from(journal_, name, busy); });
    step("xps", [&] { return spread_transmit_queues(journal_, name); });
    step("napi", [&] { return set_threaded_napi(journal_, name); });
    step("qdisc", [&] {
      if (!options_.qdisc.empty()) return set_root_qdisc(journal_, name, options_.qdisc);
      if (subject.usbeth) return Outcome{"usbeth's own fair queue on " + name, ""};
      return set_fair_queue(journal_, name);
    });
  }

  undo::Journal& journal_;
  const TuneOptions& options_;
  std::vector<unsigned> cores_ = cores_for_interrupts(journal_.files());
  std::size_t turn_ = 0;
  std::map<unsigned, std::vector<unsigned>> busy_cores_;  // by interrupt
  std::vector<TuningStep> steps_;
};

}  // namespace

std::vector<unsigned> cores_for_interrupts(const host::SystemFiles& files) {
  std::vector<unsigned> cpus;
  for (const host::Core& core : host::list_cores(files)) {
    if (core.kind != host::CoreKind::little) cpus.insert(cpus.begin(), core.cpu);
  }
  return cpus;
}

std::vector<TuningStep> tune(undo::Journal& journal, const std::vector<Tunable>& subjects,
                             const TuneOptions& options) {
  return Tuner(journal, options).run(subjects);
}

}  // namespace usbeth::tune
