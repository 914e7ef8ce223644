usbeth_module(tune USES usbeth::observe usbeth::undo)
