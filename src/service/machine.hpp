// Choices that depend on the machine that the driver runs on.
#pragma once

#include <string_view>

#include "host/system_files.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/mac_address.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::service {

// Fills in URB sizes that the USB controller needs and the user has not set.
void fit_urbs_to_controller(ChipOptions& options, std::string_view controller_driver,
                            bool scatter_gather);

// For an adapter without an address of its own: the same one whenever it is in this port of this
// machine, so that leases and interface names last.
MacAddress substitute_address(const UsbDeviceInfo& device, const host::SystemFiles& files = {});

}  // namespace usbeth::service
