// Programs at the far end of the cable, run through the user's command prefix.
#pragma once

#include "host/argv.hpp"

namespace usbeth::host {

class CommandPrefix {
 public:
  // Tries the prefix, and learns whether it hands its words to a shell, as `ssh host` does, or
  // runs them as they are, as `ip netns exec far` does. Throws Error if it does not work.
  explicit CommandPrefix(Argv prefix);

  // What to run here so that the far end runs exactly these words.
  Argv command(const Argv& words) const;

 private:
  Argv prefix_;
  bool through_shell_ = false;
};

}  // namespace usbeth::host
