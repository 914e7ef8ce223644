#include "lab/board/installation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "lab/files.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {

void check_qemu_version(std::string_view output) {
  // The plugin relies on how QEMU's threads wait, which no version promises.
  constexpr std::array tried{"7.2.", "10.0."};
  const auto words = host::words_of(output);
  const std::string_view version = words.size() > 3 ? words[3] : "of an unknown version";
  if (std::ranges::none_of(tried, [&](const char* each) { return version.starts_with(each); })) {
    throw Error(fmt::format(
        "the board needs QEMU 7.2 or 10.0, as in Debian 12 and 13, and this machine has QEMU {}",
        printable(version)));
  }
}

BoardFiles find_board_files() {
  const std::filesystem::path folder = beside_this_program("board");
  const BoardFiles files{folder / "root", folder / "arm64/usbeth", folder / "arm64/lab-agent",
                         folder / "libusbeth-board.so", folder / "libusbeth-far.so"};
  for (const auto& path :
       {files.root, files.usbeth, files.agent, files.plugin, files.far_library}) {
    if (!std::filesystem::exists(path)) {
      throw Error(fmt::format("the board needs {}, which scripts/build makes in a checkout",
                              printable(path.string())));
    }
  }
  check_qemu_version(host::output_of({board_qemu, "--version"}));
  return files;
}

}  // namespace usbeth::lab
