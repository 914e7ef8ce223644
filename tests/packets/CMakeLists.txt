usbeth_module(packets USES usbeth::net)
if(USBETH_SANITIZE)
  # Every byte of the tests' traffic is made here.
  target_compile_options(usbeth_packets PRIVATE -O1)
endif()
