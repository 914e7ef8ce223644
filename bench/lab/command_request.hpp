#pragma once

#include "lab/options.hpp"
#include "lab/remote.hpp"

namespace usbeth::lab {

// COMMAND, with the folder and the environment that it gets in the guest. Throws UsageError if
// that is too large to send.
Request command_request(const RunOptions& options);

}  // namespace usbeth::lab
