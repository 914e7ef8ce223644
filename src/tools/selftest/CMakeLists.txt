usbeth_module(selftest USES usbeth::service PRIVATE nlohmann_json::nlohmann_json)
