usbeth_module(cli USES usbeth::base CLI11::CLI11
              PRIVATE usbeth::control usbeth::doctor usbeth::drivers usbeth::report usbeth::rig
                      usbeth::search usbeth::selftest usbeth::top usbeth::trace
                      Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(usbeth_cli PRIVATE USBETH_VERSION="${PROJECT_VERSION}")
# These files only parse and print; optimising them costs minutes on a small board.
target_compile_options(usbeth_cli PRIVATE -O0)
usbeth_program(usbeth usbeth::cli)
# Of a template's copies the linker keeps the first. These run on the packet thread, so theirs must
# come before the unoptimised ones.
foreach(module base net engine usb control service)
  target_sources(usbeth PRIVATE $<TARGET_OBJECTS:usbeth_${module}>)
endforeach()
