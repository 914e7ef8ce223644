#pragma once

#include <chrono>
#include <ctime>
#include <string_view>

#include "usbeth/fd.hpp"

namespace usbeth {

// Empty if it is not set.
std::string_view environment_variable(const char* name);
// Blocks until all is written. False on failure, with errno set.
bool write_all(int fd, std::string_view data);
// A memfd that holds `contents`. Throws Error.
Fd memory_file(std::string_view contents = {});

// Zero for a clock that cannot be read.
std::chrono::nanoseconds time_on(clockid_t clock);

}  // namespace usbeth
