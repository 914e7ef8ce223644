pkg_check_modules(TRACEEVENT REQUIRED IMPORTED_TARGET libtraceevent)
usbeth_module(trace USES usbeth::base usbeth::netlink
              PRIVATE usbeth::undo PkgConfig::PCAP PkgConfig::TRACEEVENT Threads::Threads
                      nlohmann_json::nlohmann_json)
