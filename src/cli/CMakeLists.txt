usbeth_module(cli USES usbeth::base CLI11::CLI11
              PRIVATE usbeth::control usbeth::doctor usbeth::drivers usbeth::report usbeth::rig
                      usbeth::selftest usbeth::top usbeth::trace nlohmann_json::nlohmann_json)
target_compile_definitions(usbeth_cli PRIVATE USBETH_VERSION="${PROJECT_VERSION}")
# These files only parse and print; optimising them costs minutes on a small board.
target_compile_options(usbeth_cli PRIVATE -O0)
usbeth_program(usbeth usbeth::cli)
