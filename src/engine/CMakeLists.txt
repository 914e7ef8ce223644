usbeth_module(engine USES usbeth::base usbeth::net PRIVATE usbeth::host)
