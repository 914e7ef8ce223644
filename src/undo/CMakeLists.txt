usbeth_module(undo USES usbeth::usb
              PRIVATE Boost::headers nlohmann_json::nlohmann_json PkgConfig::TRACEFS ZLIB::ZLIB)
target_compile_definitions(usbeth_undo PRIVATE USBETH_VERSION="${PROJECT_VERSION}")
