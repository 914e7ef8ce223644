# The target `archive`: usbeth with its libraries, for machines that are not Debian.
add_executable(usbeth-launcher EXCLUDE_FROM_ALL launcher.cpp)
target_link_options(usbeth-launcher PRIVATE -static -Wl,--gc-sections)

set(archive ${USBETH_PACKAGES}/usbeth-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}.tar.gz)
file(GLOB contents CONFIGURE_DEPENDS *.sh ../upgrade.sh ${PROJECT_SOURCE_DIR}/*.md
     ${PROJECT_SOURCE_DIR}/docs/*)
add_custom_command(
  OUTPUT ${archive}
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${archive} $<TARGET_FILE:usbeth>
          $<TARGET_FILE:usbeth-launcher> ${CMAKE_STRIP} ${CMAKE_LIBRARY_ARCHITECTURE} ${CMAKE_SYSROOT}
  DEPENDS usbeth usbeth-launcher ${contents}
  VERBATIM)
add_custom_target(archive DEPENDS ${archive})
