# Unlike the rig it is optimised, as its work counts in the figures.
usbeth_module(client USES usbeth::base
              PRIVATE usbeth::host Boost::headers nlohmann_json::nlohmann_json Threads::Threads)
