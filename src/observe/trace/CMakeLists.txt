usbeth_module(trace USES usbeth::base usbeth::netlink
              PRIVATE usbeth::undo PkgConfig::PCAP PkgConfig::TRACEFS Threads::Threads
                      nlohmann_json::nlohmann_json)
