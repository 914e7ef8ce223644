# Libraries that the lab preloads on the board: one into QEMU, and one into the far ends' programs.
function(usbeth_preload name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/views/lab
                                             ${PROJECT_BINARY_DIR}/views/board
                                             ${PROJECT_SOURCE_DIR}/include)
  # The fortified headers define some of the functions that these replace.
  target_compile_options(${name} PRIVATE -U_FORTIFY_SOURCE -ftls-model=initial-exec)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/board)
  add_dependencies(usbeth-lab ${name})
endfunction()

usbeth_preload(usbeth-board qemu_hooks.cpp qemu_plugin.cpp scheduler.cpp)
usbeth_preload(usbeth-far far_acks.cpp far_clock.cpp)
