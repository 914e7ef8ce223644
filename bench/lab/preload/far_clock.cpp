// Puts a program at the far end on the board's clock: it replaces the C library's functions that
// tell the time or wait for it. The far end's kernel stays on the host's clock.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "lab/preload/interpose.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::lab {
namespace {

using namespace std::chrono_literals;

// The shortest interval at which the board's clock is polled.
constexpr Time shortest_wait = 100us;

bool is_board_clock(clockid_t clock) {
  return shared_clock() != nullptr && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ||
                                       clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME);
}

Time board_time(clockid_t clock = CLOCK_MONOTONIC) {
  if (!is_board_clock(clock)) return host_time(clock);
  const BoardClock& board = *shared_clock();
  return board.now(host_now) + (clock == CLOCK_REALTIME ? board.date_offset() : 0s);
}

timeval to_timeval(Time time) {
  const timespec exact = to_timespec(time);
  return {exact.tv_sec, exact.tv_nsec / 1000};
}

// Repeats `wait` until `length` has passed on the board's clock. `wait` takes a host timeout, and
// returns 0 if it expired. The board's clock is never faster than the host's, so no wait
// overshoots.
template <typename Wait>
int wait_out(Time length, Wait wait) {
  const Time deadline = board_time() + length;
  for (Time left = std::max<Time>(length, 0s);; left = std::max(left, shortest_wait)) {
    if (const int result = wait(to_timespec(left)); result != 0) return result;
    left = deadline - board_time();
    if (left <= 0s) return 0;
  }
}

int sleep_for(Time length, timespec* left) {
  const Time deadline = board_time() + length;
  const int result =
      wait_out(length, [](const timespec& time) { return USBETH_REAL(nanosleep)(&time, nullptr); });
  if (result != 0 && left != nullptr)
    *left = to_timespec(std::max<Time>(deadline - board_time(), 0s));
  return result;
}

}  // namespace

}  // namespace usbeth::lab

using namespace usbeth::lab;

USBETH_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (!is_board_clock(clock)) return USBETH_REAL(clock_gettime)(clock, time);
  *time = to_timespec(board_time(clock));
  return 0;
}

USBETH_EXPORT int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  *time = to_timeval(board_time(CLOCK_REALTIME));
  return 0;
}

USBETH_EXPORT int nanosleep(const timespec* length, timespec* left) {
  return sleep_for(from_timespec(*length), left);
}

USBETH_EXPORT int usleep(useconds_t length) {
  return sleep_for(std::chrono::microseconds(length), nullptr);
}

USBETH_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* left) {
  if (!is_board_clock(clock)) return USBETH_REAL(clock_nanosleep)(clock, flags, time, left);
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const Time length = from_timespec(*time) - (absolute ? board_time(clock) : 0s);
  return sleep_for(length, absolute ? nullptr : left) == 0 ? 0 : errno;
}

USBETH_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  const auto real = USBETH_REAL(ppoll);
  if (timeout == nullptr) return real(fds, count, nullptr, mask);
  return wait_out(from_timespec(*timeout),
                  [&](const timespec& time) { return real(fds, count, &time, mask); });
}

USBETH_EXPORT int poll(pollfd* fds, nfds_t count, int milliseconds) {
  const timespec timeout = to_timespec(std::chrono::milliseconds(milliseconds));
  return ppoll(fds, count, milliseconds < 0 ? nullptr : &timeout, nullptr);
}

USBETH_EXPORT int select(int count, fd_set* read, fd_set* write, fd_set* except, timeval* timeout) {
  if (timeout == nullptr) return ::pselect(count, read, write, except, nullptr, nullptr);
  // A wait that runs out empties the sets.
  const std::array sets{read, write, except};
  std::array<fd_set, 3> asked{};
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (sets[i] != nullptr) asked[i] = *sets[i];
  }
  return wait_out(from_timespec({timeout->tv_sec, timeout->tv_usec * 1000}),
                  [&](const timespec& time) {
                    for (std::size_t i = 0; i < sets.size(); ++i) {
                      if (sets[i] != nullptr) *sets[i] = asked[i];
                    }
                    return ::pselect(count, read, write, except, &time, nullptr);
                  });
}

// Python's locks.
USBETH_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  const int result =
      wait_out(from_timespec(*deadline) - board_time(clock), [&](const timespec& time) {
        const timespec until = to_timespec(host_now() + from_timespec(time));
        if (USBETH_REAL(sem_clockwait)(semaphore, CLOCK_MONOTONIC, &until) == 0) return 1;
        return errno == ETIMEDOUT ? 0 : -1;
      });
  return result == 1 ? 0 : -1;
}

// Python's threads wait for their turn with this, on the monotonic clock.
USBETH_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         const timespec* deadline) {
  // A condition variable's clock cannot be queried, but only CLOCK_REALTIME is that large.
  const bool is_date = from_timespec(*deadline) > board_time(CLOCK_REALTIME) / 2;
  const clockid_t clock = is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const Time left = from_timespec(*deadline) - board_time(clock);
  const timespec until = to_timespec(host_now() + std::max(left, shortest_wait));
  const int result = ::pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
  const bool early = from_timespec(*deadline) > board_time(clock);
  return result == ETIMEDOUT && early ? 0 : result;  // as a spurious wake-up
}

// Only for `timeout`, which never cancels its timer.
USBETH_EXPORT int timer_settime(timer_t timer, int flags, const itimerspec* value,
                                itimerspec* before) noexcept {
  const auto real = USBETH_REAL(timer_settime);
  const Time length = from_timespec(value->it_value);
  if (!program_is("timeout") || length == 0s) {
    return real(timer, flags, value, before);
  }
  const usbeth::SignalsBlocked for_the_thread;
  std::thread([=] {
    sleep_for(length, nullptr);
    const itimerspec at_once{.it_value = {0, 1}};
    real(timer, 0, &at_once, nullptr);
  }).detach();
  return 0;
}

// ping subtracts its own time from the kernel's stamp on the reply.
USBETH_EXPORT ssize_t recvmsg(int socket, msghdr* message, int flags) {
  const ssize_t size = USBETH_REAL(recvmsg)(socket, message, flags);
  if (size < 0) return size;
  for (cmsghdr* part = CMSG_FIRSTHDR(message); part != nullptr; part = CMSG_NXTHDR(message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_TIMESTAMP) continue;
    const timeval stamp = to_timeval(board_time(CLOCK_REALTIME));
    std::memcpy(CMSG_DATA(part), &stamp, sizeof stamp);
  }
  return size;
}
