// An adapter under one of the drivers that are compared.
#pragma once

#include <exception>
#include <optional>
#include <set>
#include <string>

#include "rig/options.hpp"
#include "rig/plan.hpp"
#include "rig/preflight.hpp"
#include "rig/subject.hpp"
#include "takeover/driver_switch.hpp"
#include "undo/journal.hpp"

namespace usbeth::rig {

takeover::Consent consent_of(const Options& options);

// Why the adapter cannot have that driver; empty if nothing is known against it.
std::string switch_obstacle(const Subject& subject, const takeover::KernelDriver& driver,
                            const Options& options);

// One driver's turn. It ends with the adapter back on the driver that it had, set up as before.
class DriverTurn {
 public:
  // Changes nothing. `step` is the turn's first.
  // `baseline` is the interface's state before the first turn.
  DriverTurn(const Subject& subject, Step step, const Options& options, Preflight& preflight,
             netlink::NetworkState baseline)
      : subject_(subject),
        step_(std::move(step)),
        options_(options),
        preflight_(preflight),
        baseline_(std::move(baseline)) {}
  ~DriverTurn() { finish(); }

  bool suits(const Step& step) const { return same_driver(step_, step); }
  // Starts the driver if need be, and waits until the server answers. Throws Skipped if the machine
  // cannot do that driver, or Error; and after that the same at once, so that a driver which did
  // not come up is not waited for again.
  void ready(bool ipv6);
  // How a packet's way now differs from the baseline's, but for this turn's own tuning.
  Strings differences() const;
  // Throws Error if usbeth has ended.
  void check();
  // Gives the adapter back. Logs what could not be restored, and returns whether all was.
  bool finish();

 private:
  void start();
  void start_usbeth();
  void switch_kernel_driver(const takeover::KernelDriver& driver);
  void tune_kernel();

  const Subject& subject_;
  const Step step_;
  const Options& options_;
  Preflight& preflight_;
  netlink::NetworkState baseline_;
  Strings differences_before_tuning_;
  const std::string& interface_ = subject_.interface;
  bool started_ = false;
  std::set<int> reached_by_;  // address families
  std::exception_ptr failure_;
  std::optional<takeover::DriverSwitch> switch_;
  undo::Journal journal_{undo::unique_journal("bench")};
  std::optional<Child> usbeth_;
};

// On the lab's board iperf3 is pinned, by default to the last cores, so that runs repeat.
Step with_iperf_cores(Step step);

// Makes the step's settings for as long as the journal lasts, and says what it set. Throws Skipped.
result::Settings place(undo::Journal& journal, const Step& step, const Subject& subject);

}  // namespace usbeth::rig
