usbeth_module(trace USES usbeth::base usbeth::netlink PRIVATE usbeth::undo PkgConfig::PCAP Threads::Threads)
