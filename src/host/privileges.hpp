// What a running driver may still do.
#pragma once

#include <initializer_list>
#include <string>

namespace usbeth::host {

// Leaves the calling thread, and those that it starts later, with these at most and no way to gain
// more.
void keep_capabilities(std::initializer_list<unsigned> wanted);

// The same with CAP_NET_ADMIN. CAP_DAC_OVERRIDE stays only where `usb_node` or /dev/net/tun could
// not be opened again without it. The user ID stays, as root owns the files in /sys and /run that a
// hand-back writes.
void drop_privileges(const std::string& usb_node = {});

}  // namespace usbeth::host
