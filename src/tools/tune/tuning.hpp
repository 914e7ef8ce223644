// Changes to the system that last as long as their journal. Each is read back, and a refusal is
// reported, never thrown. A step that is refused halfway keeps what it did, in the journal.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/controller.hpp"
#include "undo/journal.hpp"

namespace usbeth::tune {

struct Outcome {
  std::string what;     // such as "RPS on eth0 to CPU 1,2,3"
  std::string refusal;  // why not; empty if the machine now has it, whether or not it had before

  bool applied() const { return refusal.empty(); }
};

Outcome set(undo::Journal& journal, const undo::Setting& wanted);

Outcome move_interrupt(undo::Journal& journal, const host::InterruptLine& line, unsigned cpu);
// An interrupt has a thread under `threadirqs`. Some recent kernels forbid pinning it.
Outcome pin_interrupt_thread(undo::Journal& journal, unsigned number, unsigned cpu);

// From "1-3" or "none". Throws UsageError, which names `option`.
std::vector<unsigned> read_rps_cpus(std::string_view option, const std::string& text);
// An empty list turns RPS off.
Outcome set_rps(undo::Journal& journal, const std::string& interface,
                const std::vector<unsigned>& cpus);
// Takes that core out of the interface's RPS, unless it is the only one there. Throws Error.
void keep_rps_off(undo::Journal& journal, const std::string& interface, unsigned cpu);
// XPS, with the cores dealt out among the queues.
Outcome spread_transmit_queues(undo::Journal& journal, const std::string& interface);
Outcome set_threaded_napi(undo::Journal& journal, const std::string& interface);
// Only where it has one receive queue, and so one thread.
Outcome pin_napi_thread(undo::Journal& journal, const std::string& interface, unsigned cpu);

// What the next three set, by cdc_ncm's names. Empty under any other driver.
std::map<std::string, std::string> read_ncm_settings(const std::string& interface,
                                                     const host::SystemFiles& files = {});
// The largest transfers that the device takes, up to 32 KiB. For those that it receives, the
// interface goes down for a moment.
Outcome set_ncm_receive_size(undo::Journal& journal, const std::string& interface,
                             bool may_interrupt_uplink);
Outcome set_ncm_transmit_size(undo::Journal& journal, const std::string& interface);
// Shortens the wait of a frame that does not fill a transfer.
Outcome set_ncm_timer(undo::Journal& journal, const std::string& interface);

// `name` is "tso", "gso", "gro", "sg", or the kernel's name for any feature.
Outcome set_feature(undo::Journal& journal, const std::string& interface, const std::string& name,
                    bool on);

// Holds every core at that clock, or at its own highest.
Outcome fix_cpu_clock(undo::Journal& journal, std::optional<std::uint64_t> khz = {});

Outcome set_governor(undo::Journal& journal, const std::string& name);

// fq_codel, or else sfq, unless it has a fair one.
Outcome set_fair_queue(undo::Journal& journal, const std::string& interface);
// Such as "sfq", with its default options.
Outcome set_root_qdisc(undo::Journal& journal, const std::string& interface,
                       const std::string& kind);
// A rate of 0 is no limit.
Outcome shape_with_cake(undo::Journal& journal, const std::string& interface, double mbit);
// Forwards IPv4 that arrives on these interfaces, and on no others.
Outcome enable_forwarding(undo::Journal& journal, const std::vector<std::string>& interfaces);

}  // namespace usbeth::tune
