#pragma once

#include <memory>

#include "usb/discovery.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::usb {

// A pipe that claims nothing, so the kernel's driver carries on. It opens the device at the first
// request: a chip that is known from its descriptors is identified without permission.
std::unique_ptr<ControlPipe> make_control_pipe(const Device& device);

// Throws UsbError, with the remedy, unless this process may open the device.
void check_access(const Device& device);

// Whether usbfs would grant so many bytes now. The kernel does not tell how much of its limit other
// programs use, so this takes the memory for a moment. Throws UsbError.
bool has_free_memory(const Device& device, std::size_t bytes);

// Whether usbfs can hand its controller a long bulk transfer as one URB. Throws UsbError.
bool has_scatter_gather(const Device& device);

}  // namespace usbeth::usb
