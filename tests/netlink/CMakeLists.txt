usbeth_unit_tests(netlink usbeth::netlink)
