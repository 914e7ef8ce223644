usbeth_module(r8152 USES usbeth::common PRIVATE usbeth::net PkgConfig::CRYPTO)
