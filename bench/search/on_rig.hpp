// `usbeth search`: the search, with the rig's runs as its measurements.
#pragma once

#include <optional>

#include "rig/plan.hpp"
#include "search/advice.hpp"

namespace usbeth::search {

// Shorter than a benchmark's, so that more set-ups fit the time.
inline constexpr double usual_window_seconds = 2.5;

struct Request {
  rig::Options options;
  Goal goal;
  Candidate current{"kernel"};
  double seconds = 300;
};

// The one run that measures it. Throws UsageError.
rig::Step step_for(const Request& request, const Candidate& candidate);

// For the adapter that the request names. Throws Error.
Space space_for(const Request& request);

struct Finished {
  std::optional<Outcome> outcome;  // none if it was stopped, or failed
  Site site;
  bool succeeded = false;  // as for a benchmark, but a set-up that cannot run is no failure
};

// As rig::run_plan does, it restores the machine and saves every run.
Finished search_adapter(const Request& request);

}  // namespace usbeth::search
