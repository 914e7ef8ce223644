#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "doctor/advice.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/interrupts.hpp"
#include "host/threads.hpp"

namespace usbeth::doctor {
namespace {

Fix copy_table_again() { return {"copy the file unchanged", "cat /proc/interrupts >interrupts"}; }

class InterruptExam {
 public:
  InterruptExam(Examination& exam, const host::InterruptTable& table, const host::Interrupt& row)
      : exam_(exam), table_(table), row_(row) {
    for (const ExaminedAdapter& adapter : exam.adapters) {
      if (!adapter.controller) continue;
      for (const host::InterruptLine& line : adapter.controller->lines) {
        if (line.number != row.number) continue;
        controller_ = &*adapter.controller;
        line_ = &line;
        adapters_.push_back(&adapter);
      }
    }
  }

  void run() {
    if (row_.usb_host().empty() && controller_ == nullptr) return;
    exam_.subject = "interrupt " + row_.label;
    const std::string owner =
        fmt::format("{} controller ({})", row_.usb_host().empty() ? "USB" : row_.usb_host(),
                    fmt::join(row_.handlers, ", "));
    if (row_.is_garbled()) {
      const bool has_chip = row_.chip.find_first_of("0123456789") != 0 && !row_.counts.empty();
      return exam_.add(
          Level::problem, "interrupt",
          has_chip ? owner + ": its counts cannot be matched with the CPUs"
                   : fmt::format("{}: '{}' stands where a plain count should", owner, row_.chip),
          "its load and its core are unknown", copy_table_again());
    }
    const auto busiest = table_.busiest_cpu(row_);
    if (!busiest) return exam_.ok("interrupt", owner + ": it has never fired");
    exam_.ok("interrupt", fmt::format("{}: {}", owner, spread(*busiest)));
    // Without sysfs, any of them may be the adapter's.
    if (controller_ == nullptr && !exam_.devices.empty()) return;
    const unsigned cpu = line_ != nullptr ? line_->cpu.value_or(*busiest) : *busiest;
    load(cpu);
    placement(cpu);
    if (controller_ == nullptr) return;
    sharers();
    pcie();
  }

 private:
  std::string spread(unsigned busiest) const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < row_.counts.size(); ++i) {
      if (row_.counts[i] != 0)
        parts.push_back(fmt::format("CPU{} {}", table_.cpus[i], row_.counts[i]));
    }
    if (parts.size() == 1) return fmt::format("{} so far, all on CPU{}", row_.total(), busiest);
    const bool mostly = std::ranges::max(row_.counts) > row_.total() / 2;
    return fmt::format("{} so far, {} CPU{} ({})", row_.total(),
                       mostly ? "mostly on" : "the most on", busiest, fmt::join(parts, ", "));
  }

  void load(unsigned cpu) {
    const std::string rate = exam_.fact(fmt::format("irq.{}.rate", row_.label));
    const auto busy = host::number_in(exam_.fact(fmt::format("cpu.{}.busy", cpu)));
    if (rate.empty() || !busy) return;
    const std::string fact =
        fmt::format("now {} a second, and CPU{} is {}% busy", rate, cpu, *busy);
    for (const ExaminedAdapter* adapter : adapters_) {
      if (adapter->interface.empty() || full_interrupt_core(*adapter) != cpu) continue;
      return exam_.add(Level::problem, "interrupt-load", fact,
                       "that core sets the limit, however idle the others are",
                       relieve_core(*adapter));
    }
    exam_.ok("interrupt-load", fact);
  }

  // Without sysfs nothing is known of its adapters, so it may.
  bool tune_may_spread() const {
    return adapters_.empty() || std::ranges::any_of(adapters_, [](const auto* each) {
             return tune_would_spread(*each);
           });
  }

  void placement(unsigned cpu) {
    const auto cores = host::list_cores(exam_.files);
    if (cores.size() == 1 || (cores.empty() && table_.cpus.size() == 1)) return;
    // usbeth leaves the interrupt little to do, and tune leaves it in place.
    const auto on_kernel = [](const auto* each) {
      return !each->usbeth && !each->interface.empty();
    };
    if (!adapters_.empty() && std::ranges::none_of(adapters_, on_kernel)) return;
    const auto core = std::ranges::find(cores, cpu, &host::Core::cpu);
    if (row_.is_stuck() || exam_.fact(fmt::format("irq.{}.fixed", row_.label)) == "yes") {
      stuck_on(cpu);
    } else if (core != cores.end() && core->kind == host::CoreKind::little) {
      exam_.add(Level::problem, "affinity", fmt::format("it lands on CPU{}, a little core", cpu),
                "a big core handles about twice as many frames", {.command = "sudo usbeth tune"});
    }
  }

  void stuck_on(unsigned cpu) {
    const std::string thread = exam_.fact(fmt::format("irq.{}.thread", row_.label));
    const std::string threads = exam_.fact("irq_threads");
    const bool pinnable =
        threads.empty() ? host::may_pin_interrupt_threads(exam_.files) : threads == "pinnable";
    const std::string stuck = fmt::format("it will not move from CPU{}", cpu);
    const char* effect = "the kernel's drivers do the packet work of all its adapters on that core";
    if (pinnable && !thread.empty()) {
      const std::string fact = "it will not move, but its thread may, and runs on CPU " + thread;
      if (thread_is_elsewhere(exam_, row_.number.value_or(0), cpu))
        return exam_.ok("affinity", fact);
      exam_.add(Level::note, "affinity", fact, "the packet work is still on the interrupt's core",
                {.command = "sudo usbeth tune"});
    } else if (pinnable && exam_.fact("threadirqs") != "yes") {
      exam_.add(
          Level::note, "affinity", stuck,
          tune_may_spread() ? effect : "the kernel's drivers still do their own part on that core",
          {fmt::format("{}add threadirqs to the kernel's command line (on a Pi, "
                       "/boot/firmware/cmdline.txt), reboot, and run",
                       threads.empty() ? "if the kernel is older than 6.19, " : ""),
           "sudo usbeth tune"});
    } else if (tune_may_spread()) {
      exam_.add(Level::note, "affinity", stuck, effect, {.command = "sudo usbeth tune"});
    } else {
      exam_.ok("affinity", stuck + ", but the packet work is spread over other cores");
    }
  }

  void sharers() {
    std::vector<std::string> others = line_->shared_with;
    std::size_t on_it = 0;
    for (const usb::Device& device : exam_.devices) {
      if (std::ranges::count(controller_->usb_buses, static_cast<unsigned>(device.bus)) == 0)
        continue;
      const std::string folder = "/sys/bus/usb/devices/" + device.info.port;
      if (exam_.files.read(folder + "/bDeviceClass") == "09") continue;  // a hub
      others.emplace_back(host::trimmed(device.info.port + " " + device.info.product));
      ++on_it;
    }
    if (on_it <= 1 && line_->shared_with.empty()) {
      return exam_.ok("sharing", "the adapter has it to itself");
    }
    const std::string fact = fmt::format("it is shared by: {}", fmt::join(others, ", "));
    if (!tune_may_spread()) return exam_.ok("sharing", fact);
    exam_.add(
        Level::note, "sharing", fact, "their work adds up on one core",
        {"move busy devices to another controller if there is one, or run", "sudo usbeth tune"});
  }

  void pcie() {
    if (const auto bytes = host::pcie_payload(*controller_, exam_.files)) {
      exam_.ok("pcie",
               fmt::format("the PCIe payload is {} bytes; at gigabit more gains nothing", *bytes));
    } else if (const auto config = exam_.files.read(controller_->path + "/config")) {
      if (config->size() <= 64) exam_.ok("pcie", "only root may read the PCIe payload size");
    }
  }

  Examination& exam_;
  const host::InterruptTable& table_;
  const host::Interrupt& row_;
  const host::Controller* controller_ = nullptr;  // if it carries an adapter
  const host::InterruptLine* line_ = nullptr;
  std::vector<const ExaminedAdapter*> adapters_;
};

}  // namespace

void examine_interrupts(Examination& exam) {
  constexpr std::size_t most = 256;
  const host::InterruptTable table = host::read_interrupts(exam.files);
  std::set<unsigned> seen;
  for (const host::Interrupt& row : table.rows) {
    if (!row.number || seen.contains(*row.number) || seen.size() == most) continue;
    const std::size_t before = exam.findings.size();
    InterruptExam(exam, table, row).run();
    if (exam.findings.size() != before) seen.insert(*row.number);
  }
  // A running kernel's table is not damaged, and a machine may have no USB.
  if (!seen.empty() || exam.saw_machine() || (table.rows.empty() && exam.adapters.empty())) return;
  exam.subject = "proc/interrupts";
  exam.add(Level::problem, "interrupt",
           table.rows.empty() ? "it is missing, or holds no table of interrupts"
                              : "none of the interrupts that could be read serves a USB controller",
           "the load and the core of the adapter's interrupt are unknown",
           {"on the adapter's machine, " + copy_table_again().words, copy_table_again().command});
}

}  // namespace usbeth::doctor
