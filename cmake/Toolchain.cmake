# Language level, warnings and sanitizers for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Each target is one unit, so that the libraries' headers are read once for it, not for each file.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target as one unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
                    -Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual -Wformat=2
                    -Wimplicit-fallthrough -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps inside std::string's operator+ that cannot happen (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(USBETH_WERROR)
  add_compile_options(-Werror)
endif()

if(USBETH_SANITIZE)
  add_compile_options(-fsanitize=${USBETH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  # Asio has fences, which ThreadSanitizer ignores. That can add reports, but hide none.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${USBETH_SANITIZE})
endif()
