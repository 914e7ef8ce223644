// A result may come from a stranger, and a report's commands are run as root. So a word from a
// result gets into a command only if it is a number, an address, or a name that usbeth knows.
#pragma once

#include <optional>
#include <string>

#include "result/result.hpp"

namespace usbeth::report {

// Each returns the word, or else a placeholder in capitals for the user to fill in.
std::string known_interface(const std::string& name);
std::string known_port(const std::string& port);
std::string known_server(const std::string& address);
// "IP/LEN", with or without "ADAPTER=" before it.
std::string known_address(const std::string& address);
std::string known_number(const std::string& number);

// Of the driver's options and `usbeth tune`'s, by name without the dashes. Nothing if any is
// unknown.
std::optional<result::Settings> known_settings(result::Settings settings);
// Such as "r8152-tuned rps-cpus=1-3", or else "another".
std::string known_setup(const std::string& name);

}  // namespace usbeth::report
