// What the names of `bench --driver` mean to a report. `module` is the kernel's driver that the
// adapter had, such as "r8152", and may be empty.
#pragma once

#include <optional>
#include <string>

namespace usbeth::report {

// "r8152-tuned" for "kernel-tuned".
std::string real_name(const std::string& driver, const std::string& module);
// The other way round: the name that a driver has on any adapter.
std::string role_of(const std::string& driver, const std::string& module);

// How much of a change it is, from 0 for "kernel". None for a driver that is only there to explain
// another, or is unknown.
std::optional<int> effort_of(const std::string& role);
// Whether the adapter has to be switched to another driver of the kernel.
bool is_other_kernel_driver(const std::string& role);

}  // namespace usbeth::report
