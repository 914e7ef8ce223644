usbeth_module(emu USES usbeth::base PRIVATE usbeth::netlink ZLIB::ZLIB)
# A mistake in the drivers must not be able to confirm itself.
get_target_property(used usbeth_emu LINK_LIBRARIES)
list(FILTER used INCLUDE REGEX "^usbeth")
if(NOT used STREQUAL "usbeth::base;usbeth::netlink")
  message(FATAL_ERROR "the emulators may use only base and netlink")
endif()
