usbeth_python_test(system.bed system test_bed.py)
set_tests_properties(system.bed PROPERTIES RUN_SERIAL OFF)

# The plans are in plans.py.
foreach(chip ax88179 r8153)
  usbeth_python_test(system.emulated.${chip} system run.py emulated ${chip})
  if(TARGET usbeth-lab)
    foreach(plan linux-6.12 registers)
      usbeth_python_test(lab.${plan}.${chip} lab run.py ${plan} ${chip})
    endforeach()
  endif()
endforeach()
if(TARGET usbeth-lab)
  foreach(plan archive bench care installed kills restore stuck takeover trace units unknown-chip
               variants backpressure-6.12)
    usbeth_python_test(lab.${plan} lab run.py ${plan} r8153)
  endforeach()
  # `scripts/soak extras` runs each of these two on the other chip.
  usbeth_python_test(lab.linux-6.1.r8153 lab run.py linux-6.1 r8153)
  usbeth_python_test(lab.high-speed.ax88179 lab run.py high-speed ax88179)
  # `scripts/soak router` runs all of these two, on both chips and both kernels.
  usbeth_python_test(lab.port lab run.py port-sample r8153)
  usbeth_python_test(lab.boot lab run.py boot-6.1 ax88179)
  # `scripts/soak programs` runs these on both kernels, and every DHCP client.
  usbeth_python_test(lab.programs lab run.py programs r8153)
  usbeth_python_test(lab.leases lab run.py leases-sample r8153)
  # `scripts/soak rtl8156` runs more, on both revisions and both kernels.
  usbeth_python_test(lab.rtl8156 lab run.py rtl8156 r8156)
  usbeth_python_test(lab.makers lab run.py makers r8156)
  set_tests_properties(lab.makers PROPERTIES RUN_SERIAL OFF)
  add_library(no_scatter_gather MODULE no_scatter_gather.cpp)
  add_library(delay_writes MODULE delay_writes.cpp)
  add_library(ipv6_off MODULE ipv6_off.cpp)
  add_library(kill_at_step MODULE kill_at_step.cpp)
  target_compile_options(kill_at_step PRIVATE -U_FORTIFY_SOURCE)
  usbeth_python_test(lab.bench-workloads lab test_bench_workloads.py)
  # These keep one core busy at most, and count no frames.
  set_tests_properties(lab.installed lab.kills lab.restore lab.takeover lab.unknown-chip lab.variants
                       lab.registers.ax88179 lab.registers.r8153 lab.port lab.boot lab.archive lab.units
                       lab.programs lab.leases lab.stuck lab.backpressure-6.12
                       PROPERTIES RUN_SERIAL OFF)
  set_tests_properties(lab.port lab.programs PROPERTIES COST 200)  # the longest starts first
endif()

# These wait far more than they work, so they run side by side.
if(TARGET usbeth-lab)
  usbeth_python_test(lab.faults lab side_by_side.py emulated-faults faults)
  usbeth_python_test(lab.board-traffic lab side_by_side.py board)
else()
  usbeth_python_test(system.faults system side_by_side.py emulated-faults)
endif()
