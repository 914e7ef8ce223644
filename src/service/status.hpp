// What a driver or a capture does for its control socket.
#pragma once

#include <string>

#include "capture/file_format.hpp"
#include "engine/runner.hpp"
#include "service/driven_adapter.hpp"

namespace usbeth::service {

// Carries out a request; "stats" asks for nothing. Throws Error.
void handle_request(std::string_view request, bool trusted, DrivenAdapter& adapter,
                    engine::Runner& runner);

// What the engine does not know.
struct PortStatus {
  tap::Options tap;
  bool napi_thread = false;
  std::optional<capture::Totals> capture;
};

// The document that `usbeth stats --json` prints. docs/driver.md lists its keys.
std::string status_json(const std::string& name, const DrivenAdapter& adapter,
                        const engine::Snapshot& engine, const PortStatus& port, TimePoint started);

}  // namespace usbeth::service
