usbeth_module(takeover USES usbeth::undo)
