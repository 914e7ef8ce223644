usbeth_unit_tests(observe usbeth::observe)
