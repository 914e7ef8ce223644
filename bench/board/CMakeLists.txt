usbeth_module(board USES usbeth::base usbeth::host)
