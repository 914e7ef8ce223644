usbeth_module(undo USES usbeth::usb)
