usbeth_unit_tests(tune usbeth::tune)
