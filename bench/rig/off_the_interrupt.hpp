// Keeps the calling thread off the cores of the adapter's interrupt, while it lives.
//
// The scheduler takes a core that is full of softirq for idle. On it the rig would crawl, and take
// seconds over a sample. A child would inherit the restriction, so start none meanwhile.
#pragma once

#include <tuple>
#include <vector>

#include "host/threads.hpp"
#include "observe/target.hpp"

namespace usbeth::rig {

class OffTheInterrupt {
 public:
  explicit OffTheInterrupt(const observe::Target& target) {
    std::vector<unsigned> others = before_;
    for (const unsigned cpu : target.controller.value_or(host::Controller{}).interrupt_cpus()) {
      std::erase(others, cpu);
    }
    // If that is refused, the samples only take longer.
    if (!others.empty()) std::ignore = host::set_cores(0, others);
  }
  ~OffTheInterrupt() { std::ignore = host::set_cores(0, before_); }
  OffTheInterrupt(const OffTheInterrupt&) = delete;
  OffTheInterrupt& operator=(const OffTheInterrupt&) = delete;

 private:
  std::vector<unsigned> before_ = host::cores_of(0);
};

}  // namespace usbeth::rig
