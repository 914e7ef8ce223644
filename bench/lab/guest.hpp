// The parts of usbeth-lab that run in the guest.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace usbeth::lab {

// The service for which the agent asks once the guest is up. The answer is a request for COMMAND.
inline constexpr const char* ready_service = "ready";

// The conversation in which the agent echoes what it gets, to show that the guest is alive.
inline constexpr const char* echo_service = "echo";

// The guest's first process: holds the tunnel's end, and runs COMMAND.
// Under its other names it is `far` or one of its siblings. Nothing if `name` is none of those.
std::optional<int> run_in_guest(const std::string& name, const std::vector<std::string>& arguments);

}  // namespace usbeth::lab
