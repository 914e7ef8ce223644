if(NOT TARGET usbeth::lab)
  return()
endif()

usbeth_unit_tests(lab usbeth::lab)
usbeth_python_test(lab.promises lab test_promises.py)
usbeth_python_test(lab.board lab test_board.py)
usbeth_python_test(lab.hangs lab test_hangs.py)
# These do not mind a busy host.
set_tests_properties(lab.board lab.hangs PROPERTIES RUN_SERIAL OFF)
