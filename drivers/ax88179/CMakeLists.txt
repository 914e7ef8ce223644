usbeth_module(ax88179 USES usbeth::common usbeth::net PRIVATE ZLIB::ZLIB)
