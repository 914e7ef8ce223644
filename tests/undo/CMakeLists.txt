usbeth_unit_tests(undo usbeth::undo)
target_compile_definitions(undo_tests PRIVATE USBETH_KEPT_FILES="${CMAKE_CURRENT_SOURCE_DIR}/kept")
