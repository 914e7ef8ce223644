#pragma once

#include <string>
#include <string_view>

#include "selftest/selftest.hpp"

namespace usbeth::selftest {

// JSON that is fit for a bug report: no payload, serial number or whole MAC address.
std::string make_report(const Outcome& outcome, std::string_view version, bool with_transfers);

}  // namespace usbeth::selftest
