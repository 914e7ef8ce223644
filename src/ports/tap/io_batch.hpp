// Many writes on one non-blocking descriptor for one system call, through io_uring.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>

struct io_uring;

namespace usbeth::tap {

class IoBatch {
 public:
  static constexpr std::size_t capacity = 128;

  // Null where io_uring is absent or forbidden.
  static std::unique_ptr<IoBatch> open(int fd);
  ~IoBatch();

  // The memory must last until run() has returned.
  void add_write(std::span<const iovec> pieces);
  // Carries them out in order, and returns for each its length or a negative errno. After a
  // failure of the ring itself, what was not done has -EOPNOTSUPP.
  std::span<const int> run();

 private:
  explicit IoBatch(std::unique_ptr<io_uring> ring);

  std::unique_ptr<io_uring> ring_;
  std::size_t added_ = 0;
  std::array<int, capacity> results_{};
};

}  // namespace usbeth::tap
