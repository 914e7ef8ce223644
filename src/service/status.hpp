// What a driver or a capture does for its control socket.
#pragma once

#include <string>

#include "capture/file_format.hpp"
#include "datapath/datapath.hpp"
#include "service/driven_adapter.hpp"

namespace usbeth::service {

// Carries out a request; "stats" asks for nothing. Throws Error.
void obey(std::string_view request, bool trusted, DrivenAdapter& adapter,
          datapath::Datapath& datapath);

// The document that `usbeth stats --json` prints. docs/driver.md lists its keys.
std::string status_json(const std::string& name, const DrivenAdapter& adapter,
                        const datapath::Datapath& datapath, TimePoint started, TimePoint now,
                        const capture::Totals* capture = nullptr);

}  // namespace usbeth::service
