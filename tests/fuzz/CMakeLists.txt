# Only in a tree that is instrumented for libFuzzer; see scripts/fuzz.
if(NOT USBETH_SANITIZE MATCHES "fuzzer-no-link")
  return()
endif()

usbeth_sources(sources)
add_executable(usbeth-fuzz ${sources})
target_link_libraries(usbeth-fuzz PRIVATE usbeth::ax88179 usbeth::r8152 usbeth::net usbeth::doctor
                      usbeth::drivers usbeth::emu usbeth::packets usbeth::report usbeth::selftest
                      usbeth::service usbeth::undo usbeth::trace PkgConfig::CRYPTO)
target_link_options(usbeth-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(usbeth-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
