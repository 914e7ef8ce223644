usbeth_unit_tests(search usbeth::search)
