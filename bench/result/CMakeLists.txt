usbeth_module(result USES usbeth::observe PRIVATE Boost::headers nlohmann_json::nlohmann_json)
