pkg_check_modules(LIBUSB REQUIRED IMPORTED_TARGET libusb-1.0>=1.0.26)
usbeth_module(usb USES usbeth::base usbeth::netlink PRIVATE PkgConfig::LIBUSB)
