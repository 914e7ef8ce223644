usbeth_module(control USES usbeth::base PRIVATE usbeth::netlink)
