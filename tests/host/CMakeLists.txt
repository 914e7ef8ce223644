usbeth_unit_tests(host usbeth::netlink)
