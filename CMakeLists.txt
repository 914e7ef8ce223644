cmake_minimum_required(VERSION 3.25)
project(usbeth VERSION 0.5.0 LANGUAGES CXX
        DESCRIPTION "USB Ethernet driver in user space, and a test rig")

option(USBETH_LAB "Build usbeth-lab, the virtual machine" ON)
option(USBETH_BOARD "Cross-build for the lab's board, on what scripts/build has unpacked" OFF)
set(USBETH_JOBS 1 CACHE STRING "Compilers to run at once for the board")
set(USBETH_NATIVE_BUILD "" CACHE PATH "In the build for the board: the build that it is part of")
option(USBETH_TESTS "Build the tests" ON)
option(USBETH_UNIT_TESTS_ONLY "Do not look for Chart.js and Google Benchmark" OFF)
option(USBETH_WERROR "Treat warnings as errors" ON)
set(USBETH_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Modules.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(TRACEFS REQUIRED IMPORTED_TARGET libtracefs>=1.6 libtraceevent)

# A folder may use only those before it; usbeth_module checks that.
foreach(folder src/base src/host src/net drivers src/engine src/ports
        src/netlink src/usb src/undo src/takeover src/emu src/control src/service
        src/observe src/tools bench/board bench/result bench/report bench/client bench/rig
        bench/search src/cli)
  add_subdirectory(${folder})
endforeach()
if(USBETH_LAB)
  add_subdirectory(bench/lab)
endif()
if(USBETH_SANITIZE)
  # Every byte of the tests' traffic crosses these, so here optimising saves more than it costs.
  foreach(module net engine emu)
    target_compile_options(usbeth_${module} PRIVATE -O1)
  endforeach()
elseif(NOT USBETH_UNIT_TESTS_ONLY)
  add_subdirectory(packaging)
endif()
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT USBETH_SANITIZE)
  # The packet path is many small functions, which -O2 does not inline. Link-time optimisation
  # would save another 1% of the instructions, which is not worth the longer builds.
  foreach(module net engine tap ax88179 r8152)
    target_compile_options(usbeth_${module} PRIVATE -O3)
  endforeach()
endif()

if(USBETH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(USBETH_TESTS AND NOT USBETH_UNIT_TESTS_ONLY)
  add_subdirectory(bench/micro)
endif()
