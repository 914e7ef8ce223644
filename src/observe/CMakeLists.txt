add_subdirectory(trace)
usbeth_module(observe SOURCES limit.cpp meter.cpp target.cpp USES usbeth::usb
              PRIVATE usbeth::control nlohmann_json::nlohmann_json)
