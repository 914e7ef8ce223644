# These mostly wait, and optimising them costs minutes on a small board.
add_compile_options(-O0)
foreach(tool tune doctor top selftest)
  add_subdirectory(${tool})
endforeach()
