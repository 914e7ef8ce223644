pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)
usbeth_module(tap USES usbeth::base usbeth::net PRIVATE PkgConfig::liburing)
