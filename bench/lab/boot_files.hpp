// What the guest boots from.
#pragma once

#include <filesystem>
#include <string>

#include "lab/board/installation.hpp"
#include "lab/options.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

// The folder in the user's cache that fetch-kernel.sh describes. Downloads it on first use.
std::filesystem::path cached_kernel(const std::string& series, const std::string& architecture);

// A file in memory with init.sh, this run's settings and the agent. `board` is null for x86.
Fd make_initramfs(const std::filesystem::path& kernel, const RunOptions& options,
                  const BoardFiles* board);

}  // namespace usbeth::lab
