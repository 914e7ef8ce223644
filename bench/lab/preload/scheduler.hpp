// Gives each of QEMU's cores a fixed speed, and keeps the board's clock.
//
// At fixed speed only one thread runs at a time. QEMU's main thread cuts time into steps of at
// most 10 µs. In each, the cores that have work take turns, and run as many instructions as fit
// into it. Then the clock moves, QEMU's timers and devices have their turn, and every 40 µs so do
// the lab's emulators. Nothing depends on how long the host takes over any of this.
//
// A core has work unless its thread waits on a condition variable, as QEMU's threads do when idle
// and around an exclusive section. It has work again from the moment that the variable is
// signalled.
//
// At full speed the cores run side by side, and the clock keeps pace with the host's.
#pragma once

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

#include <array>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "board/control_page.hpp"
#include "lab/board/protocol.hpp"
#include "lab/preload/interpose.hpp"

namespace usbeth::lab {

class Scheduler {
 public:
  // On QEMU's main thread, before the cores start.
  void start(board::ControlPage& page, BoardClock& clock, int lab_socket);

  // Whether the calling thread is the main one, or a core's.
  static bool on_main_thread();
  static bool on_core();

  // A core is about to run that many instructions.
  void charge(unsigned cpu, unsigned instructions) {
    Core& core = cores_[cpu];
    if (core.budget <= 0) end_turn(core, false);
    core.budget -= instructions;
  }
  // A core is about to spin, until another has done something.
  void spin(unsigned cpu) { end_turn(cores_[cpu], true); }
  bool at_fixed_speed() const { return page_->fixed_speed.actual.load(std::memory_order_relaxed); }
  // The main thread is about to wait for the cores, as when QEMU shuts down. It then polls with
  // QEMU's global lock held, so a core that needs the lock could never end its turn.
  void stop_taking_turns();

  // In place of the C library's functions.
  Time now();
  void wait(const pthread_cond_t* condition, pthread_mutex_t* mutex);  // on a core
  void signal(const pthread_cond_t* condition);
  int poll(std::span<pollfd> fds, std::optional<Time> timeout);  // on the main thread

 private:
  using FineTime = std::chrono::duration<std::int64_t, std::pico>;  // since the clock's start

  struct alignas(64) Core {
    std::int64_t budget = 0;  // instructions left in this turn
    std::int64_t granted = 0;
    FineTime per_instruction{};
    FineTime time{};  // at the start of its turn
    board::ControlPage::Core* counts = nullptr;
    const pthread_cond_t* waits_for = nullptr;
    bool started = false;
    bool parked = false;
    bool spinning = false;
    pthread_t thread{};
    sem_t turn{};

    bool has_work() const { return parked && waits_for == nullptr; }
    FineTime now() const { return time + (granted - budget) * per_instruction; }
  };

  void set_fixed_speed(bool fixed);
  void end_turn(Core& core, bool spinning);
  void park(Core& core, std::unique_lock<std::mutex>& lock);
  void dispatch();
  void run_cores_until(FineTime end);
  void step(Time deadline);
  void tell_lab(BoardMessage message) const;
  void share_one_host_cpu();
  void move_to_host_cpu(int cpu);

  static thread_local Core* this_core_;

  board::ControlPage* page_ = nullptr;
  BoardClock* clock_ = nullptr;
  int lab_socket_ = -1;
  std::array<Core, board::most_cores> cores_;

  std::mutex mutex_;
  bool taking_turns_ = false;
  unsigned running_ = 0;
  std::optional<FineTime> step_end_;  // while the main thread waits for the cores
  sem_t step_done_{};

  // The main thread's own.
  Time next_completions_{};
  Time host_deadline_{};  // when the host's clock will have caught up with the board's
  Time next_placement_{};
  HostCpus host_cpus_;
  int host_cpu_ = any_host_cpu;
};

Scheduler& scheduler();

}  // namespace usbeth::lab
