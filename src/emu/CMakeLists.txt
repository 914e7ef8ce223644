find_package(ZLIB REQUIRED)
usbeth_module(emu USES usbeth::base PRIVATE usbeth::netlink ZLIB::ZLIB)
