// The xHCI driver's tracepoints, and those of its interrupt and of the network stack. They copy no
// payload, but fire before a URB's status is stored.
//
// An event names a device by its address and its slot, and not by bus or controller. Addresses
// repeat on each bus and slots on each controller, so where another device would look the same,
// this source refuses. Only debugfs tells the slot.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "host/controller.hpp"
#include "host/fields.hpp"
#include "trace/live_source.hpp"
#include "trace/packet_events.hpp"
#include "trace/tracepoints.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

struct XhciPlace {
  bool on_xhci = false;
  std::optional<unsigned> slot;
};

XhciPlace place_of(const std::string& port, const host::SystemFiles& files) {
  const auto controller = host::controller_of_port(port, files);
  if (!controller || !controller->driver.starts_with("xhci")) return {};
  const auto folder = fmt::format("/sys/kernel/debug/usb/xhci/{}/devices/", controller->name);
  for (const auto& slot : files.list(folder)) {
    if (files.read(folder + slot + "/name") == port) return {true, host::number_in<unsigned>(slot)};
  }
  return {true, std::nullopt};
}

// The device's slot, where that is known.
std::optional<unsigned> check_distinct(const TracedDevice& device, const host::SystemFiles& files) {
  const XhciPlace own = place_of(device.port, files);
  if (!own.on_xhci) throw Error(fmt::format("port {} is not on an xHCI controller", device.port));
  for (const auto& port : files.list("/sys/bus/usb/devices")) {
    const auto other = device_in_port(port, files);
    if (!other || port == device.port || other->address != device.address) continue;
    const XhciPlace place = place_of(port, files);
    if (place.on_xhci && (!own.slot || !place.slot || own.slot == place.slot)) {
      throw Error(fmt::format("the xHCI tracepoints cannot tell port {} from port {}; replug one",
                              device.port, port));
    }
  }
  return own.slot;
}

// On a shared line every device's handler is called, so entries must name the controller's.
std::string interrupt_filter(const host::Controller& controller, bool by_handler) {
  std::vector<std::string> terms{"irq == -1"};
  for (const host::InterruptLine& line : controller.lines) {
    const auto own = std::ranges::find_if(line.handlers, [&](const std::string& handler) {
      return std::ranges::count(line.shared_with, handler) == 0;
    });
    terms.push_back(by_handler && line.handlers.size() > 1 && own != line.handlers.end()
                        ? fmt::format("(irq == {} && name == \"{}\")", line.number, *own)
                        : fmt::format("irq == {}", line.number));
  }
  return fmt::to_string(fmt::join(terms, " || "));
}

Nanos monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

class XhciSource final : public LiveSource {
 public:
  XhciSource(TracedDevice device, std::optional<unsigned> slot, InterruptOptions options,
             const host::SystemFiles& files)
      : device_(std::move(device)),
        options_(std::move(options)),
        files_(files),
        tracepoints_(files),
        interrupts_(!options_.interface.empty()) {
    using enum CpuEvent::Kind;
    if (!options_.interface.empty()) packets_.emplace(tracepoints_, options_.interface, files);
    const std::string in_slot = slot ? fmt::format("slot_id == {}", *slot) : "";
    if (!tracepoints_.enable({"xhci-hcd", "xhci_urb_enqueue"}, urb_submitted, "length", in_slot) ||
        !tracepoints_.enable({"xhci-hcd", "xhci_urb_giveback"}, urb_completed, "actual", in_slot)) {
      throw Error("this kernel has no xHCI tracepoints");
    }
    const auto controller =
        host::controller_of_port(device_.port, files).value_or(host::Controller{});
    tracepoints_.enable({"irq", "irq_handler_entry"}, interrupt_entry, "irq",
                        interrupt_filter(controller, true));
    tracepoints_.enable({"irq", "irq_handler_exit"}, interrupt_exit, "ret",
                        interrupt_filter(controller, false));
    if (!options_.timeline) return;
    tracepoints_.enable({"irq", "softirq_entry"}, softirq_entry, "vec");
    tracepoints_.enable({"irq", "softirq_exit"}, softirq_exit, "vec");
    tracepoints_.enable({"sched", "sched_switch"}, task_switch, "next_pid");
  }

  void start() override {
    if (packets_) packets_->start();
    tracepoints_.record(true);
    if (!options_.timeline) return;
    const Nanos from = monotonic_now() + options_.timeline->after;
    timeline_.emplace(from, from + options_.timeline->length, tracepoints_.cpus(),
                      [this](std::uint32_t thread) {
                        return files_.read(fmt::format("/proc/{}/comm", thread))
                            .value_or(fmt::format("thread {}", thread));
                      });
  }

  // Another core may still be writing an event that it has just stamped.
  void collect(Summariser& into) override {
    read_until(monotonic_now() - std::chrono::milliseconds(1), into);
  }

  void stop() override {
    tracepoints_.record(false);
    stopped_ = monotonic_now();
    if (packets_) packets_->stop();
  }

  std::uint64_t finish(Summariser& into) override {
    read_until(Nanos::max(), into);
    return tracepoints_.lost_events();
  }

  void add_interrupts(Summary& summary) override {
    summary.interrupts = interrupts_.finish();
    summary.interrupts->lost_events = tracepoints_.lost_events();
    if (packets_) {
      const auto warning = packets_->warning(summary.interrupts->totals().packets);
      if (warning) summary.warnings.push_back(*warning);
    }
    if (!timeline_) return;
    summary.timeline = timeline_->finish(stopped_);
    for (Slice& slice : summary.timeline->slices) {
      // The reader has the same name as the driver, and would be taken for it.
      const bool ours = slice.kind == Slice::Kind::task && std::cmp_equal(slice.value, ::getpid());
      if (ours) slice.name = reader_thread_name;
    }
  }

 private:
  void read_until(Nanos horizon, Summariser& into) {
    tracepoints_.read(horizon, [&](const CpuEvent& event) {
      const bool submitted = event.kind == CpuEvent::Kind::urb_submitted;
      if (submitted || event.kind == CpuEvent::Kind::urb_completed) {
        const Endpoint endpoint = event.endpoint(device_.bus);
        if (endpoint.device != device_.address) return;
        into.add({submitted ? UrbEvent::Kind::submitted : UrbEvent::Kind::completed, event.urb,
                  std::chrono::duration_cast<Time>(event.time), endpoint, event.value});
      }
      interrupts_.add(event);
      if (timeline_) timeline_->add(event);
    });
  }

  TracedDevice device_;
  InterruptOptions options_;
  host::SystemFiles files_;
  Tracepoints tracepoints_;
  std::optional<PacketEvents> packets_;
  InterruptSummariser interrupts_;
  std::optional<TimelineBuilder> timeline_;
  Nanos stopped_{};
};

}  // namespace

std::unique_ptr<LiveSource> open_xhci(const TracedDevice& device, const InterruptOptions& options,
                                      const host::SystemFiles& files) {
  const auto slot = check_distinct(device, files);
  undo::Report of_killed_traces;
  undo::Journal::undo_abandoned(
      of_killed_traces,
      [](const auto& name) { return name.starts_with(undo::settings_journal("trace")); }, files);
  return std::make_unique<XhciSource>(device, slot, options, files);
}

}  // namespace usbeth::trace
