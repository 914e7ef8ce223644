usbeth_unit_tests(doctor usbeth::doctor usbeth::drivers usbeth::tune)
