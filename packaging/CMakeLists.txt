# What `cmake --install` and CPack put on a machine. Nothing here starts a driver.
include(GNUInstallDirs)
find_program(HELP2MAN help2man)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The programs describe themselves. A cross build asks the native build's usbeth, or an emulator.
set(programs usbeth usbeth-lab)
set(usbeth_to_ask usbeth)
set(USBETH_PACKAGES ${PROJECT_BINARY_DIR})
if(USBETH_NATIVE_BUILD)
  set(programs usbeth)
  set(usbeth_to_ask ${USBETH_NATIVE_BUILD}/usbeth)
  set(USBETH_PACKAGES ${USBETH_NATIVE_BUILD})
endif()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR OR USBETH_NATIVE_BUILD)
  add_custom_command(
    OUTPUT ${generated}/70-usbeth.rules
    COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
    COMMAND ${usbeth_to_ask} list --udev-rules >${generated}/70-usbeth.rules
    DEPENDS ${usbeth_to_ask})
  add_custom_target(udev_rules ALL DEPENDS ${generated}/70-usbeth.rules)
  # Only an example: whoever may open an adapter can record all its traffic.
  install(FILES ${generated}/70-usbeth.rules DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples
          COMPONENT usbeth)
endif()

foreach(program ${programs})
  if(NOT TARGET ${program})
    continue()
  endif()
  install(TARGETS ${program} COMPONENT ${program})
  # Left to itself, CPack ignores a lone component, and so its dependencies and scripts.
  list(APPEND CPACK_COMPONENTS_ALL ${program})
  if((CMAKE_CROSSCOMPILING AND NOT USBETH_NATIVE_BUILD) OR NOT HELP2MAN)
    message(NOTICE "${program} gets no man pages: they take help2man and a native build")
    continue()
  endif()
  set(pages ${generated}/${program})
  set(to_ask $<TARGET_FILE:${program}>)
  if(USBETH_NATIVE_BUILD)
    set(to_ask ${usbeth_to_ask})
  endif()
  add_custom_command(
    OUTPUT ${pages}/${program}.1
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/man-pages.sh ${to_ask} ${pages}
    DEPENDS ${to_ask} man-pages.sh)
  add_custom_target(${program}_pages ALL DEPENDS ${pages}/${program}.1)
  install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${program})
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME usbeth)
# The two units differ only in when they start, and in --early.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS usbeth@.service)
file(READ usbeth@.service unit)
string(REGEX MATCH "\\[Service\\].*" service_and_install "${unit}")
string(REPLACE "--from-systemd --" "--from-systemd -- --early" service_and_install "${service_and_install}")
configure_file(usbeth-early@.service.in usbeth-early@.service)
install(FILES usbeth@.service ${CMAKE_CURRENT_BINARY_DIR}/usbeth-early@.service
        DESTINATION lib/systemd/system)
install(FILES completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME usbeth)
install(DIRECTORY examples ../docs TYPE DOC)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md TYPE DOC)

add_subdirectory(archive)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The usbeth maintainers")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(USBETH_NATIVE_BUILD)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  # There dpkg-shlibdeps finds the libraries, and above them DEBIAN/symbols.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS
      ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  # In a folder of its own, so that build/usbeth_*.deb stays this machine's.
  add_custom_target(
    deb
    COMMAND ${CMAKE_COMMAND} -E env DEB_HOST_ARCH=arm64 ${CMAKE_CPACK_COMMAND}
            --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake -B ${USBETH_PACKAGES}/arm64
    VERBATIM)
  add_dependencies(deb usbeth udev_rules usbeth_pages)
endif()

set(CPACK_DEBIAN_USBETH_PACKAGE_NAME usbeth)
set(CPACK_DEBIAN_USBETH_DESCRIPTION
    "Drives AX88179, RTL8153 and RTL8156 adapters through libusb, and explains slow ones.")
set(CPACK_DEBIAN_USBETH_PACKAGE_DEPENDS "iproute2, iputils-ping, iperf3")
set(CPACK_DEBIAN_USBETH_PACKAGE_RECOMMENDS nftables)
set(CPACK_DEBIAN_USBETH_PACKAGE_SUGGESTS "ethtool, firmware-realtek, netsniff-ng")
# preinst runs before any of the package's files are there, so what the scripts share goes into them.
file(READ upgrade.sh shared)
foreach(name preinst postinst prerm)
  file(READ debian/${name} script)
  string(REPLACE ". upgrade.sh\n" "${shared}" script "${script}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/debian/${name} "${script}")
  list(APPEND CPACK_DEBIAN_USBETH_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/debian/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS upgrade.sh debian/${name})
endforeach()

set(CPACK_DEBIAN_USBETH-LAB_PACKAGE_NAME usbeth-lab)
set(CPACK_DEBIAN_USBETH-LAB_DESCRIPTION "A virtual machine with emulated adapters.")
set(CPACK_DEBIAN_USBETH-LAB_PACKAGE_DEPENDS
    "usbeth (= ${PROJECT_VERSION}), qemu-system-x86, kmod, xz-utils, zstd, ethtool, netsniff-ng")
set(CPACK_DEBIAN_USBETH-LAB_PACKAGE_SUGGESTS memcached)
include(CPack)
