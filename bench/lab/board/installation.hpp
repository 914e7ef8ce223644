// What the board needs of this machine: what scripts/build leaves in board/ beside the lab, and a
// QEMU that the plugin knows.
#pragma once

#include <filesystem>

namespace usbeth::lab {

inline constexpr const char* board_qemu = "qemu-system-aarch64";

struct BoardFiles {
  std::filesystem::path root;  // Debian's arm64 packages, unpacked
  std::filesystem::path usbeth;
  std::filesystem::path agent;
  std::filesystem::path plugin;
  std::filesystem::path far_library;
};

// Throws Error with the reason why the board cannot run here.
BoardFiles find_board_files();

// Throws Error unless this output of `qemu --version` names one that the board runs on.
void check_qemu_version(std::string_view output);

}  // namespace usbeth::lab
