// One adapter's part of a benchmark.
#pragma once

#include <optional>
#include <string>

#include "board/control.hpp"
#include "rig/driving.hpp"
#include "rig/result_writer.hpp"

namespace usbeth::rig {

class AdapterRun {
 public:
  AdapterRun(const Options& options, const Subject& subject, ResultWriter& writer,
             const board::Control* board)
      : options_(options),
        board_(board),
        subject_(subject),
        writer_(writer),
        preflight_(subject, options) {}

  const Subject& subject() const { return subject_; }
  result::Result& result() { return writer_.result(); }

  // Call it once, first. Records the steps that cannot run, and returns the others.
  Plan prepare(const Plan& plan);
  // Changes the driver if need be, logs the outcome under that title, and records it. Throws only
  // Interrupted.
  result::Run run_step(const Step& planned, const std::string& title);
  // Returns whether all was restored.
  bool finish();

 private:
  void introduce() const;
  void measure(const Step& step, result::Run& run);
  void record_driver(const Step& step);
  void end_turn();

  const Options& options_;
  const board::Control* board_;
  const Subject& subject_;
  ResultWriter& writer_;
  undo::Journal path_journal_{undo::unique_journal("bench")};
  Preflight preflight_;
  result::AdapterSetup adapter_;
  netlink::NetworkState baseline_;
  bool overloaded_ = false;  // see Trial
  bool restored_ = true;
  std::optional<DriverTurn> turn_;
};

}  // namespace usbeth::rig
