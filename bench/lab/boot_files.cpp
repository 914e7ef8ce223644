#include "lab/boot_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/posix.hpp"
#include "lab/files.hpp"
#include "lab/kernel_symbols.hpp"
#include "lab/process.hpp"
#include "lab/scripts.hpp"
#include "usbeth/bytes.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

namespace fs = std::filesystem;

// Raise it when fetch-kernel.sh changes what it leaves.
constexpr int cache_layout = 2;

fs::path cache_folder() {
  const std::string_view cache = environment_variable("XDG_CACHE_HOME");
  if (cache.starts_with('/')) return fs::path(cache) / "usbeth";
  const std::string_view home = environment_variable("HOME");
  if (home.starts_with('/')) return fs::path(home) / ".cache/usbeth";
  throw Error("there is no place for the guest's kernel: set HOME or XDG_CACHE_HOME");
}

// Appends an entry in cpio's "newc" format, the only one that Linux reads.
void add_entry(std::string& archive, std::string_view name, unsigned mode,
               std::string_view data = {}) {
  const auto pad = [&] { archive.resize(round_up(archive.size(), 4)); };
  pad();
  archive += fmt::format("070701{0:08x}{1:08x}{0:016x}{2:08x}{0:08x}{3:08x}{0:032x}{4:08x}{0:08x}",
                         0, mode, 1, data.size(), name.size() + 1);
  archive.append(name).push_back('\0');
  pad();
  archive += data;
  pad();
}

}  // namespace

fs::path cached_kernel(const std::string& series, const std::string& architecture) {
  const std::string suffix = architecture == "amd64" ? "" : "-" + architecture;
  const fs::path cache = cache_folder();
  const fs::path folder = cache / fmt::format("linux-{}{}-v{}", series, suffix, cache_layout);
  std::error_code ignored;
  if (fs::exists(folder, ignored)) return fs::canonical(folder);

  fs::create_directories(cache, ignored);
  const Fd lock(::open((cache / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
  if (!lock || ::flock(lock.get(), LOCK_EX) < 0) {
    throw_errno(fmt::format("cannot use the cache {} (set XDG_CACHE_HOME)", cache.string()));
  }
  if (!fs::exists(folder)) {
    log::info(fmt::format("downloading Linux {} into {}, once", series, folder.string()));
    // The script shares the lock, so that two never run at once, even if we are killed.
    const pid_t fetch = spawn(
        [&] {
          redirect(STDIN_FILENO);
          redirect(STDOUT_FILENO, STDERR_FILENO);
          return execute(
              {"sh", "-c", fetch_kernel_script, "fetch-kernel", series, architecture, folder});
        },
        {lock.get()});
    if (wait_for_exit(fetch) != 0) throw Error(fmt::format("cannot get Linux {}", series));
  }
  return fs::canonical(folder);
}

Fd make_initramfs(const fs::path& kernel, const RunOptions& options, const BoardFiles* board) {
  // Linux unpacks one archive after another.
  std::string archive = contents_of(kernel / "boot.cpio");
  const auto add_file = [&](const std::string& name, std::string_view data) {
    add_entry(archive, name, S_IFREG | 0755, data);
  };
  add_file("init", init_script);
  add_entry(archive, "lab", S_IFDIR | 0755);
  add_file("lab/agent", contents_of(board != nullptr ? board->agent : "/proc/self/exe"));
  if (board != nullptr) {
    add_file("lab/board-root", fs::canonical(board->root).string());
    add_file("lab/board-usbeth", fs::canonical(board->usbeth).string());
    add_file("lab/usbeth", beside_this_program("usbeth").string());
    if (!options.board->interrupt_moves) add_file("lab/interrupt-stays", "");
  }
  if (options.disk) add_file("lab/disk", "");
  if (!has_cached_symbols(kernel)) add_file("lab/wants-symbols", "");
  add_file("lab/kernel", kernel.string());
  add_file("lab/directory", fs::current_path().string());
  for (std::size_t i = 0; i < options.shares.size(); ++i) {
    add_file("lab/" + share_tag(i), options.shares[i].string());
  }
  add_file("lab/tools", fmt::format("{}\n", fmt::join(guest_tools, "\n")));
  std::string adapters;
  for (std::size_t i = 0; i < options.adapters.size(); ++i) {
    adapters += fmt::format("{} {} {} {}\n", usb_port(i), networks[i].interface,
                            networks[i].guest_ipv4, networks[i].guest_ipv6);
  }
  add_file("lab/adapters", adapters);
  add_entry(archive, "TRAILER!!!", 0);
  return memory_file(archive);
}

}  // namespace usbeth::lab
