// Whole files, and paths to them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "usbeth/fd.hpp"

namespace usbeth::lab {

// These throw Error.
std::string contents_of(const std::filesystem::path& path);
// Creates or truncates it. An empty path gives a closed Fd.
Fd create_file(const std::filesystem::path& path, std::string_view purpose);

// A path that opens the descriptor's file, in this process or in a child that inherits it.
std::string path_of(int fd);
std::filesystem::path beside_this_program(std::string_view name);

}  // namespace usbeth::lab
