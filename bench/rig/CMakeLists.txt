usbeth_module(rig USES usbeth::board usbeth::client usbeth::result usbeth::takeover usbeth::tune
              PRIVATE usbeth::control usbeth::drivers usbeth::trace Boost::headers)
# The rig mostly sleeps, and optimising it costs minutes on a small board.
target_compile_options(usbeth_rig PRIVATE -O0)
