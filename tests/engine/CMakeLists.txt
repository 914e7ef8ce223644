usbeth_unit_tests(engine usbeth::common usbeth::engine usbeth::drivers usbeth::packets usbeth::support
                  usbeth::tap usbeth::host PkgConfig::CRYPTO)
