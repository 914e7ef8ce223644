usbeth_module(undo USES usbeth::usb PRIVATE Boost::headers ZLIB::ZLIB)
