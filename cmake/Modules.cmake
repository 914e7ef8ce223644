# One target per folder.

# The .cpp files of the current folder and below, less any main.cpp.
function(usbeth_sources out)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  set(${out} ${files} PARENT_SCOPE)
endfunction()

# usbeth_module(NAME [SOURCES files...] [USES targets...] [PRIVATE targets...])
# Builds the current folder as usbeth::NAME. Its headers resolve as "NAME/file.hpp" only in
# targets that link it, so a forbidden dependency fails to compile.
function(usbeth_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  foreach(used ${ARG_USES} ${ARG_PRIVATE})
    if(used MATCHES "^usbeth" AND NOT TARGET ${used})
      message(FATAL_ERROR "${name} may not use ${used}, which comes later in CMakeLists.txt")
    endif()
  endforeach()
  if(NOT ARG_SOURCES)
    usbeth_sources(ARG_SOURCES)
  endif()
  add_library(usbeth_${name} STATIC ${ARG_SOURCES})
  add_library(usbeth::${name} ALIAS usbeth_${name})
  set(view ${PROJECT_BINARY_DIR}/views/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(usbeth_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(usbeth_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# usbeth_program(NAME targets...): main.cpp of the current folder, left at the top of the build.
function(usbeth_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# usbeth_unit_tests(NAME targets...): the current folder as one GoogleTest program.
function(usbeth_unit_tests name)
  usbeth_sources(sources)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE
                             USBETH_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples")
  # Optimising the tests themselves would double the build time and prove nothing.
  target_compile_options(${name}_tests PRIVATE -O0)
  add_dependencies(unit_tests ${name}_tests)
  if(USBETH_SANITIZE OR CMAKE_CROSSCOMPILING)
    # There a start takes longer than most tests.
    add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 900)
  else()
    gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                         PROPERTIES LABELS unit TIMEOUT 120)
  endif()
endfunction()

# usbeth_python_test(NAME LABEL SCRIPT arguments...): a script of the current folder that runs
# the built programs. It has the machine to itself, because a starved guest loses frames.
function(usbeth_python_test name label script)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} RUN_SERIAL ON SKIP_RETURN_CODE 77
                       TIMEOUT 900 ENVIRONMENT
                       "USBETH_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/system")
endfunction()
