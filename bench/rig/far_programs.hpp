// Traffic that the far end makes. Without a prefix the user types the commands, and only what the
// interface counts is known.
#pragma once

#include <functional>
#include <list>

#include "rig/traffic.hpp"

namespace usbeth::rig {

// Programs at the far end, started by the prefix or by the user.
class FarPrograms {
 public:
  using Counter = std::function<result::Count()>;

  FarPrograms(const Trial& trial, const std::vector<Argv>& commands);

  // Until `count` has risen by `least`; for a user's command, within a second.
  void await_traffic(const Counter& count, result::Count before, result::Count least);
  // So that a user's traffic is not taken for the next run's.
  void await_end(const Counter& count, result::Count least);

  std::list<Child> children;

 private:
  std::string error_of(const Child& child) const;

  const Trial& trial_;
};

}  // namespace usbeth::rig
