usbeth_module(tune USES usbeth::undo)
