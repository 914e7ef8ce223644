usbeth_module(report USES usbeth::result
              PRIVATE usbeth::tune Boost::headers nlohmann_json::nlohmann_json)
# A report is made once, from little data; optimising it would cost minutes on a small board.
target_compile_options(usbeth_report PRIVATE -O0 -Wno-overlength-strings)

# No unit test draws a chart.
if(NOT USBETH_UNIT_TESTS_ONLY)
  find_file(USBETH_CHART_JS NAMES chart.min.js chart.umd.js NO_CMAKE_FIND_ROOT_PATH
            PATHS /usr/share/javascript/chart.js /usr/share/nodejs/chart.js/dist
            DOC "Chart.js 3 or later, as one script")
  if(NOT USBETH_CHART_JS)
    message(FATAL_ERROR "Chart.js is missing: install libjs-chart.js, or set USBETH_CHART_JS")
  endif()
  file(READ ${USBETH_CHART_JS} chart_js)
endif()

# The page's parts become strings, so that the program and each report are one file.
file(READ page.html layout)
file(READ page.css style)
file(READ page.js script)
file(READ saving.js saving)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             page.html page.css page.js saving.js ${USBETH_CHART_JS})
configure_file(page.hpp.in generated/report/page.hpp @ONLY)
target_include_directories(usbeth_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
