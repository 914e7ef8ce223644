usbeth_module(doctor USES usbeth::usb PRIVATE usbeth::drivers usbeth::observe usbeth::tune)
