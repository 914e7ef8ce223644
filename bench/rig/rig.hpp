// `usbeth bench`: a plan, carried out on each adapter in turn.
#pragma once

#include <filesystem>
#include <functional>

#include "result/result.hpp"
#include "rig/adapter_run.hpp"

namespace usbeth::rig {

struct Finished {
  result::Result result;
  std::filesystem::path path;
  bool tidy = false;  // the machine is restored, and the result saved
  // That, and something was measured and nothing failed.
  bool succeeded = false;
};

// However it ends, the machine is as before and the result holds what was measured. Throws only
// before it has changed anything.
Finished run_plan(const Options& options, const Plan& plan);
// The same for work that chooses its steps as it goes, and takes about that long.
Finished run_on_adapters(const Options& options, const std::vector<Subject>& subjects,
                         double seconds, const std::function<void(AdapterRun&)>& work);

}  // namespace usbeth::rig
