usbeth_module(capture USES usbeth::datapath PRIVATE usbeth::host PkgConfig::PCAP Threads::Threads)
