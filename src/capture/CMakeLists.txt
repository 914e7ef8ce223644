usbeth_module(capture USES usbeth::datapath PRIVATE PkgConfig::PCAP Threads::Threads)
