usbeth_unit_tests(datapath usbeth::common usbeth::datapath usbeth::drivers usbeth::packets usbeth::support
                  PkgConfig::CRYPTO)
