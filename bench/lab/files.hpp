// Whole files, on disk and in memory.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "usbeth/fd.hpp"

namespace usbeth::lab {

// These throw Error.
std::string contents_of(const std::filesystem::path& path);
Fd memory_file(std::string_view contents = {});
// Empty or new, for writing. Closed if the path is empty.
Fd create_file(const std::filesystem::path& path, std::string_view purpose);

// By which this process, or a child that inherits the descriptor, can open it again.
std::string path_of(int fd);
std::filesystem::path beside_this_program(std::string_view name);

}  // namespace usbeth::lab
