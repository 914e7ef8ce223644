usbeth_unit_tests(undo usbeth::undo)
