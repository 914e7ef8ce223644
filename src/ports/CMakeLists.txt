add_subdirectory(tap)
add_subdirectory(capture)
