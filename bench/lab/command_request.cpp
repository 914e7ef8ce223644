#include "lab/command_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration)

namespace usbeth::lab {
namespace {

// A profile needs the functions of the modules, also of those that the command has loaded.
constexpr const char* then_dump_symbols = R"("$@"
  status=$?
  lab-board full && grep -F '[' /proc/kallsyms >/run/lab/ports/symbols
  exit $status)";

}  // namespace

Request command_request(const RunOptions& options) {
  Request request{"command", std::filesystem::current_path(), {}, options.command};
  if (!options.profile_file.empty()) {
    request.arguments.insert(request.arguments.begin(), {"sh", "-c", then_dump_symbols, "sh"});
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // These name folders that the guest lacks or cannot write.
    const std::string_view text = *entry;
    if (text.empty() || text.starts_with("TMPDIR=") || text.starts_with("XDG_RUNTIME_DIR=")) {
      continue;
    }
    request.environment.emplace_back(text);
  }
  // The other folders of the user's PATH hold programs for this machine.
  const char* path = options.board ? "/usr/sbin:/usr/bin:/sbin:/bin" : std::getenv("PATH");
  request.environment.push_back(fmt::format("PATH=/run/lab/bin:{}:/run/lab/busybox", path));
  if (options.board && std::getenv("USBETH_BUFFERS") == nullptr) {
    // As usbeth would choose on the real board, whose USB memory is uncached.
    request.environment.emplace_back("USBETH_BUFFERS=staged");
  }
  // iperf3 resizes a file that it has deleted, which fails in a shared folder.
  if (std::ranges::count(options.shares, "/tmp") != 0) {
    request.environment.emplace_back("TMPDIR=/dev/shm");
  }
  encode(request);  // refuses an oversized command before the guest boots
  return request;
}

}  // namespace usbeth::lab
