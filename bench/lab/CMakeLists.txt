pkg_check_modules(usbredir REQUIRED IMPORTED_TARGET libusbredirparser-0.5)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
find_library(LIBFDT fdt REQUIRED)

# What runs in the guest is a library of its own, so that the board's agent needs no more.
set(guest_sources connection.cpp guest.cpp process.cpp remote.cpp tunnel.cpp)
add_library(usbeth_lab_guest STATIC ${guest_sources})
target_include_directories(usbeth_lab_guest PUBLIC ${PROJECT_BINARY_DIR}/views/lab)
target_link_libraries(usbeth_lab_guest PUBLIC usbeth::board usbeth::emu usbeth::netlink
                      PRIVATE nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp board/*.cpp)
list(REMOVE_ITEM sources main.cpp ${guest_sources})
usbeth_module(lab SOURCES ${sources} USES usbeth_lab_guest
              PRIVATE PkgConfig::usbredir PkgConfig::libdw ${LIBFDT} Boost::headers CLI11::CLI11
                      nlohmann_json::nlohmann_json)
usbeth_program(usbeth-lab usbeth::lab)
add_subdirectory(agent)
add_subdirectory(preload)

# The board's usbeth is built along with this machine's, so that it is never out of date.
if(USBETH_BOARD)
  include(ExternalProject)
  ExternalProject_Add(
    board_programs
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/board/arm64
    CMAKE_ARGS --toolchain=${PROJECT_SOURCE_DIR}/cmake/Arm64.cmake --log-level=WARNING
               -DCMAKE_SYSROOT=${PROJECT_BINARY_DIR}/board/root -DUSBETH_TESTS=OFF
               -DUSBETH_NATIVE_BUILD=${PROJECT_BINARY_DIR}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel ${USBETH_JOBS} --target usbeth lab-agent
    BUILD_ALWAYS ON
    USES_TERMINAL_BUILD ON
    INSTALL_COMMAND ""
    DEPENDS usbeth usbeth-lab)
endif()

# The shell scripts become strings, so that the program is one file.
file(READ fetch-kernel.sh fetch_kernel_script)
file(READ init.sh init_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fetch-kernel.sh init.sh)
configure_file(scripts.hpp.in generated/lab/scripts.hpp @ONLY)
target_include_directories(usbeth_lab PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(usbeth_lab PRIVATE USBETH_LAB_VERSION="${PROJECT_VERSION}")
