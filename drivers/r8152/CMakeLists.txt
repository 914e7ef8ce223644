usbeth_module(r8152 USES usbeth::common usbeth::net PRIVATE PkgConfig::CRYPTO)
