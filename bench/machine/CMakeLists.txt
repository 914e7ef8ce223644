usbeth_module(machine USES usbeth::board usbeth::diagnose usbeth::host usbeth::result
              PRIVATE usbeth::control usbeth::drivers usbeth::takeover usbeth::trace usbeth::usb
                      nlohmann_json::nlohmann_json)
