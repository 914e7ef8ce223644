#include <unistd.h>

#include "undo/revert.hpp"

namespace usbeth::undo {

void revert(const TraceInstance& instance, Replay& replay) {
  if (::rmdir(replay.files.locate(instance.path).c_str()) == 0) {
    replay.report.restored.push_back("tracefs, by removing " + instance.path);
  } else if (replay.files.exists(instance.path)) {
    throw_errno("cannot remove " + instance.path);
  }
}

}  // namespace usbeth::undo
