usbeth_program(lab-agent usbeth_lab_guest)
set_target_properties(lab-agent PROPERTIES EXCLUDE_FROM_ALL ON)
