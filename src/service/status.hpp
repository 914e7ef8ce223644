#pragma once

#include <string>

#include "datapath/datapath.hpp"
#include "service/driven_adapter.hpp"

namespace usbeth::service {

// The document that `usbeth stats --json` prints. docs/driver.md lists its keys.
std::string status_json(const Config& config, const DrivenAdapter& adapter,
                        const datapath::Datapath& datapath, TimePoint started, TimePoint now);

}  // namespace usbeth::service
