// An adapter under one of the drivers that are compared.
#pragma once

#include <optional>
#include <string>

#include "rig/options.hpp"
#include "rig/plan.hpp"
#include "rig/subject.hpp"
#include "undo/journal.hpp"

namespace usbeth::rig {

// It ends with the adapter back on the kernel's driver, as that was set up before.
class Driving {
 public:
  // Returns once there is carrier. Throws Skipped if the machine cannot do that driver, or Error.
  Driving(const Subject& subject, const Step& step, bool force);

  // The kernel's interface, or usbeth's TAP.
  const std::string& interface() const { return interface_; }
  // Throws Error if usbeth has ended.
  void check();
  // Gives the adapter back. Returns what could not be restored.
  Strings finish();

 private:
  void start_usbeth(const Subject& subject, const Argv& options, bool force);
  void remember_what_a_hand_back_loses();
  void tune_kernel(const Driver& driver);

  std::string interface_;
  undo::Journal journal_;
  std::optional<Child> usbeth_;  // after the journal, which needs the interface back
};

// On the lab's board iperf3 is pinned, by default to the last cores, so that runs repeat.
Step with_iperf_cores(Step step);

// Sets the clock, the interrupt's core and RPS for as long as the journal lasts, and says what it
// set. Throws Skipped.
result::Settings place(undo::Journal& journal, const Step& step, const std::string& interface);

}  // namespace usbeth::rig
