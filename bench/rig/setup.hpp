// The set-up that a result records. What cannot be read is left absent.
#pragma once

#include <string>

#include "host/system_files.hpp"
#include "result/result.hpp"

namespace usbeth::rig {

// Sets `machine` (all but iperf3_version), `emulated`, `instructions_counted` and `board`.
void describe_machine(result::Result& result, const host::SystemFiles& files = {});

// All but the server's members; `name` is the interface's. Call it on the kernel's driver, with
// carrier. Throws Error if there is no such interface.
result::AdapterSetup describe_adapter(const std::string& interface,
                                      const host::SystemFiles& files = {});

// Of the interface or TAP as it stands, after any tuning. Throws Error if there is no such
// interface.
result::DriverSetup describe_driver(const result::AdapterSetup& adapter, const std::string& driver,
                                    const std::string& interface);

}  // namespace usbeth::rig
