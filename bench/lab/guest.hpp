// The parts of usbeth-lab that run in the guest.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace usbeth::lab {

// The service for which the agent asks once the guest is up. The answer is a request for COMMAND.
inline constexpr const char* ready_service = "ready";

// The channel on which the agent echoes what it gets, to show that the guest is alive.
inline constexpr const char* echo_service = "echo";

// Runs the agent or the guest's tool of that name. Empty if there is none.
std::optional<int> run_in_guest(const std::string& name, const std::vector<std::string>& arguments);

}  // namespace usbeth::lab
