pkg_check_modules(MNL REQUIRED IMPORTED_TARGET libmnl)
usbeth_module(netlink USES usbeth::host PRIVATE PkgConfig::MNL nlohmann_json::nlohmann_json)
