#pragma once

#include "result/result.hpp"

namespace usbeth::result {

// A search by release 0.1.0 saved its conclusion only in words. Nothing if these are not such.
std::optional<Conclusion> conclusion_in(const std::vector<std::string>& advice);

}  // namespace usbeth::result
