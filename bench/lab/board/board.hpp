// The lab's side of the board: the memory that it shares with QEMU's plugin and with the guest, and
// the emulators' turns. preload/scheduler.hpp says how the board keeps time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lab/board/clock.hpp"
#include "lab/board/installation.hpp"
#include "lab/board/model.hpp"
#include "lab/board/profile.hpp"
#include "lab/options.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

class Board {
 public:
  // Throws Error if the board cannot run here. It runs QEMU once, so it comes before the Sandbox.
  explicit Board(const RunOptions& options);

  const BoardFiles& files() const { return files_; }
  TimePoint now() const;

  // What QEMU is given, and the descriptors that it must inherit for that.
  std::vector<std::string> qemu_options() const;
  std::vector<int> qemu_descriptors() const;
  // In a child: the programs that it executes get the board's clock.
  void preload_for_qemu() const;
  void preload_for_far_end() const;

  // Calls `serve` for each BoardMessage, with its speed, while the board stands still.
  std::unique_ptr<EventLoop::Watch> watch(EventLoop& loop, std::function<void(bool)> serve);
  void set_far_end(std::string_view description) { page_->far_end.set(description); }

  // If the guest has kept no window, the whole command is one, with these bytes.
  void write_profile(const KernelSymbols& kernel, std::uint64_t usb_bytes);

 private:
  void follow_window();

  BoardFiles files_;
  Fd plugin_;
  Fd device_tree_;
  Fd page_file_;
  Fd counts_file_;
  Fd profile_file_;
  std::pair<Fd, Fd> sockets_;  // ours, and the plugin's
  int clock_id_ = -1;
  std::shared_ptr<BoardClock> clock_;
  std::shared_ptr<board::ControlPage> page_;
  std::shared_ptr<BlockCounts> counts_;
  std::optional<Profile> profile_;
  HostCpus host_cpus_;
  int host_cpu_ = any_host_cpu;
  mutable TimePoint latest_;
};

}  // namespace usbeth::lab
