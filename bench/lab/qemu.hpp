#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lab/options.hpp"

namespace usbeth::lab {

// Descriptors that QEMU inherits, so that a run leaves no file behind.
struct QemuDescriptors {
  int initramfs = -1;
  int console = -1;
  int tunnel = -1;
  int monitor = -1;
  int symbols = -1;  // a file, for the guest kernel's symbols
  std::vector<int> adapters;
};

// For a value within an option of QEMU.
std::string escape_commas(const std::string& text);

// The start of the command: the machine and its cores.
std::vector<std::string> qemu_machine(const RunOptions& options);

std::vector<std::string> qemu_command(const RunOptions& options,
                                      const std::filesystem::path& kernel,
                                      const QemuDescriptors& fds);

}  // namespace usbeth::lab
