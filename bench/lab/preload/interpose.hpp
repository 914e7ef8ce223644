// What both preloaded libraries need: the C library's own functions, and the board's clock.
#pragma once

#include <dlfcn.h>
#include <sys/shm.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "lab/board/clock.hpp"

#define USBETH_EXPORT extern "C" __attribute__((visibility("default")))
// The function that a preloaded one of the same name hides.
#define USBETH_REAL(name)                                                                    \
  [] {                                                                                       \
    static const auto next = reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name)); \
    return next;                                                                             \
  }()

namespace usbeth::lab {

using Time = BoardClock::Time;

inline Time from_timespec(const timespec& time) {
  // Some programs ask for the longest wait there is, which must not overflow.
  constexpr time_t longest = 4'000'000'000;
  return std::chrono::seconds(std::min(time.tv_sec, longest)) + Time(time.tv_nsec);
}

inline timespec to_timespec(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {seconds.count(), (time - seconds).count()};
}

inline Time host_time(clockid_t clock) {
  timespec time{};
  USBETH_REAL(clock_gettime)(clock, &time);
  return from_timespec(time);
}

inline Time host_now() { return host_time(CLOCK_MONOTONIC); }

inline bool program_is(std::string_view name) { return program_invocation_short_name == name; }

// Null outside the lab.
inline BoardClock* shared_clock() {
  static BoardClock* const clock = []() -> BoardClock* {
    const char* id = std::getenv(clock_variable);
    if (id == nullptr) return nullptr;
    void* memory = ::shmat(static_cast<int>(std::strtol(id, nullptr, 10)), nullptr, 0);
    return reinterpret_cast<std::intptr_t>(memory) == -1 ? nullptr
                                                         : static_cast<BoardClock*>(memory);
  }();
  return clock;
}

}  // namespace usbeth::lab
