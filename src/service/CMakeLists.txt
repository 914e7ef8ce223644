usbeth_module(service USES usbeth::capture usbeth::engine usbeth::emu usbeth::host usbeth::takeover
              usbeth::tap usbeth::control PRIVATE usbeth::drivers nlohmann_json::nlohmann_json)
