usbeth_module(capture USES usbeth::base PRIVATE usbeth::host PkgConfig::PCAP Threads::Threads)
