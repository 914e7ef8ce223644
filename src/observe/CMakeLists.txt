add_subdirectory(trace)
usbeth_module(observe SOURCES meter.cpp target.cpp USES usbeth::usb
              PRIVATE usbeth::control nlohmann_json::nlohmann_json)
