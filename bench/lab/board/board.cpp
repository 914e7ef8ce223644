#include "lab/board/board.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>

#include <cstdlib>

#include "base/posix.hpp"
#include "lab/board/device_tree.hpp"
#include "lab/board/user_symbols.hpp"
#include "lab/files.hpp"
#include "lab/process.hpp"
#include "lab/qemu.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

BoardClock::Time host_clock() { return Clock::now().time_since_epoch(); }

// Zeros, which take memory only once they are used.
template <typename Shared>
std::shared_ptr<Shared> share_through(const Fd& file, std::size_t size = sizeof(Shared)) {
  void* memory = ::ftruncate(file.get(), static_cast<off_t>(size)) == 0
                     ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) throw_errno("cannot make the board's shared memory");
  return {static_cast<Shared*>(memory), [size](Shared* shared) { ::munmap(shared, size); }};
}

// System V shared memory, as the far end's programs may close an inherited descriptor. It goes away
// with the last process that uses it, and until then Linux lets others attach.
std::shared_ptr<BoardClock> share_clock(int& id) {
  id = ::shmget(IPC_PRIVATE, sizeof(BoardClock), 0600);
  void* memory = ::shmat(id, nullptr, 0);
  if (id < 0 || ::shmctl(id, IPC_RMID, nullptr) < 0 ||
      reinterpret_cast<std::intptr_t>(memory) == -1) {
    throw_errno("cannot make the board's clock");
  }
  return {new (memory)
              BoardClock(host_clock(), std::chrono::system_clock::now().time_since_epoch()),
          ::shmdt};
}

}  // namespace

Board::Board(const RunOptions& options)
    : files_(find_board_files()),
      plugin_(::open(files_.plugin.c_str(), O_RDONLY | O_CLOEXEC)),
      device_tree_(memory_file(make_device_tree(*options.board, qemu_machine(options)))),
      page_file_(memory_file()),
      profile_file_(create_file(options.profile_file, "the profile")),
      sockets_(socket_pair(SOCK_SEQPACKET)),
      clock_(share_clock(clock_id_)),
      page_(share_through<board::ControlPage>(page_file_, board::control_page_size)) {
  host_cpus_.remember();
  const BoardModel& model = *options.board;
  page_->name.set(model.name);
  page_->description.set(model.description());
  page_->core_count = model.cores.size();
  for (std::size_t i = 0; i < model.cores.size(); ++i) {
    page_->cores.at(i).mhz = model.cores[i].mhz;
    page_->cores.at(i).instructions_per_second = model.cores[i].instructions_per_second();
  }
  if (!profile_file_) return;
  counts_file_ = memory_file();
  counts_ = share_through<BlockCounts>(counts_file_);
  profile_.emplace(*counts_, *page_);
}

// Never go back: just before the clock stopped, we may have read a slightly later time.
TimePoint Board::now() const {
  return latest_ = std::max(latest_, TimePoint(clock_->now(host_clock)));
}

std::vector<std::string> Board::qemu_options() const {
  return {"-dtb",
          path_of(device_tree_.get()),
          "-plugin",
          fmt::format("{},page={},lab={},blocks={}", path_of(plugin_.get()), page_file_.get(),
                      sockets_.second.get(), counts_file_.get()),
          "-object",
          fmt::format("memory-backend-file,id=page,mem-path={},size={},share=on",
                      path_of(page_file_.get()), board::control_page_size),
          "-device",
          "ivshmem-plain,memdev=page"};
}

std::vector<int> Board::qemu_descriptors() const {
  return {device_tree_.get(), plugin_.get(), page_file_.get(), sockets_.second.get(),
          counts_file_.get()};
}

// LD_PRELOAD cannot hold a path with a space, so these two give a descriptor or a bare file name.
void Board::preload_for_qemu() const {
  ::setenv(clock_variable, std::to_string(clock_id_).c_str(), 1);
  ::setenv("LD_PRELOAD", path_of(plugin_.get()).c_str(), 1);
}

void Board::preload_for_far_end() const {
  host_cpus_.place(::pthread_self(), any_host_cpu);
  ::setenv(clock_variable, std::to_string(clock_id_).c_str(), 1);
  std::string folders = files_.far_library.parent_path();
  if (const char* others = std::getenv("LD_LIBRARY_PATH")) folders += fmt::format(":{}", others);
  ::setenv("LD_LIBRARY_PATH", folders.c_str(), 1);
  ::setenv("LD_PRELOAD", files_.far_library.filename().c_str(), 1);
}

std::unique_ptr<EventLoop::Watch> Board::watch(EventLoop& loop, std::function<void(bool)> serve) {
  const int socket = sockets_.first.get();
  return loop.watch(socket, EventLoop::Ready::read, [this, socket, serve = std::move(serve)] {
    BoardMessage message{};
    if (::recv(socket, &message, sizeof message, MSG_DONTWAIT) <= 0) return;
    if (std::exchange(host_cpu_, message.host_cpu) != message.host_cpu) {
      host_cpus_.place(::pthread_self(), host_cpu_);
    }
    serve(message.fixed_speed);
    follow_window();
    ::send(socket, &message, sizeof message, MSG_NOSIGNAL);
  });
}

void Board::follow_window() {
  using board::Window;
  const Window wanted = page_->window.wanted;
  if (page_->window.actual.exchange(wanted) == wanted || !profile_) return;
  if (wanted == Window::open) profile_->open_window();
  if (wanted == Window::closed) profile_->close_window();
  if (wanted == Window::keep) profile_->keep_window(page_->window_label.get(), page_->window_bytes);
}

void Board::write_profile(const KernelSymbols& kernel, std::uint64_t usb_bytes) {
  if (profile_->empty()) {
    Profile& whole = profile_.emplace(*counts_, *page_);
    whole.close_window();
    whole.keep_window("the whole command", usb_bytes);
  }
  UserSymbols user(files_.root);
  user.add_file(files_.usbeth);
  user.add_file(files_.agent);
  const std::string text = profile_->to_text([&](const BlockCounts::Block& block) {
    return block.page_hash == 0 ? kernel.find(block.address)
                                : user.find(block.page_hash, block.address);
  });
  if (!write_all(profile_file_.get(), text)) throw_errno("cannot write the profile");
}

}  // namespace usbeth::lab
