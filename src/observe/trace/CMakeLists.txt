pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)
usbeth_module(trace USES usbeth::base usbeth::netlink PRIVATE usbeth::undo PkgConfig::PCAP Threads::Threads)
