usbeth_module(ax88179 USES usbeth::common PRIVATE ZLIB::ZLIB)
