usbeth_module(search USES usbeth::report usbeth::rig PRIVATE nlohmann_json::nlohmann_json)
# It mostly sleeps, as the rig does.
target_compile_options(usbeth_search PRIVATE -O0)
