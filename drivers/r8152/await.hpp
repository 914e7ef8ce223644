#pragma once

#include <fmt/core.h>

#include "common/wait.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::r8152 {

// Every known driver carries on after these waits run out, so real chips may well let them.
template <typename Condition>
void await(ControlPipe& pipe, std::chrono::milliseconds limit, const char* what, Condition done) {
  if (wait_until(pipe, limit, done)) return;
  log::warning(fmt::format("the chip did not {} within {} ms", what, limit.count()));
}

}  // namespace usbeth::drivers::r8152
