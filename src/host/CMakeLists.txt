usbeth_module(host USES usbeth::base)
