// `usbeth stats --prometheus`.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace usbeth::cli {

// Prometheus's text format, from what `usbeth stats --json` gives for each driver.
std::string prometheus_text(const std::vector<Json>& statuses);

}  // namespace usbeth::cli
