#include "lab/preload/scheduler.hpp"

#include <unistd.h>

#include <cerrno>

#include "lab/board/model.hpp"

namespace usbeth::lab {
namespace {

using namespace std::chrono_literals;

constexpr Time longest_step = 10us;
// A core mostly spins on a lock because the holder is waiting for its turn. So it may make up this
// much of the time that it has lost. A longer wait is real, and counts as busy time.
constexpr Time most_lag = 3 * longest_step;
constexpr std::int64_t longest_spin_loop = 24;  // instructions
// At full speed, a core looks for a change of speed after this many instructions, and the main
// thread after this long.
constexpr std::int64_t full_speed_budget = 100'000;
constexpr Time full_speed_poll = 2ms;
// The board may get this far ahead of the host's clock, and no further, or the far end would seem
// slow.
constexpr Time most_lead = 200us;
constexpr Time placement_interval = 250ms;

thread_local bool is_main_thread = false;

void wait_for(sem_t& semaphore) {
  while (::sem_wait(&semaphore) != 0) continue;
}

}  // namespace

thread_local Scheduler::Core* Scheduler::this_core_ = nullptr;

Scheduler& scheduler() {
  static constinit Scheduler the_one;
  return the_one;
}

bool Scheduler::on_main_thread() { return is_main_thread; }
bool Scheduler::on_core() { return this_core_ != nullptr; }

void Scheduler::start(board::ControlPage& page, BoardClock& clock, int lab_socket) {
  page_ = &page;
  clock_ = &clock;
  lab_socket_ = lab_socket;
  ::sem_init(&step_done_, 0, 0);
  for (std::size_t i = 0; i < page.core_count; ++i) {
    Core& core = cores_.at(i);
    core.per_instruction = FineTime(1s) / page.cores.at(i).instructions_per_second;
    core.counts = &page.cores.at(i);
    ::sem_init(&core.turn, 0, 0);
  }
  host_cpus_.remember();
  is_main_thread = true;
}

// The guest needs one clock that never goes back, so a core whose turn comes late in a step finds
// it already at the step's end.
Time Scheduler::now() {
  const Time now = clock_->now(host_now);
  if (!on_core() || !at_fixed_speed()) return now;
  const Time own =
      clock_->start() + std::chrono::floor<Time>(std::min(this_core_->now(), *step_end_));
  if (own > now) clock_->stand_at(own);
  return std::max(own, now);
}

void Scheduler::end_turn(Core& core, bool spinning) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(core.started, true)) {
    this_core_ = &core;
    core.thread = ::pthread_self();
    core.time = clock_->now(host_now) - clock_->start();
    ++running_;
  }
  core.spinning = spinning;
  park(core, lock);
}

void Scheduler::wait(const pthread_cond_t* condition, pthread_mutex_t* mutex) {
  std::unique_lock lock(mutex_);
  this_core_->waits_for = condition;
  ::pthread_mutex_unlock(mutex);
  park(*this_core_, lock);
  ::pthread_mutex_lock(mutex);
}

void Scheduler::signal(const pthread_cond_t* condition) {
  const std::lock_guard lock(mutex_);
  for (Core& core : cores_) {
    if (core.waits_for != condition) continue;
    core.waits_for = nullptr;
    if (!at_fixed_speed()) continue;
    const FineTime woken = on_core() ? this_core_->now() : clock_->now(host_now) - clock_->start();
    core.time = std::max(core.time, woken);
  }
  dispatch();
}

void Scheduler::park(Core& core, std::unique_lock<std::mutex>& lock) {
  if (at_fixed_speed()) {
    core.time = core.now();
    core.counts->instructions += static_cast<std::uint64_t>(core.granted - core.budget);
  }
  if (!core.spinning || core.granted - core.budget > longest_spin_loop) {
    for (Core& other : cores_) other.spinning = false;  // it may have done what they wait for
  }
  core.parked = true;
  --running_;
  dispatch();
  lock.unlock();
  wait_for(core.turn);
}

void Scheduler::dispatch() {
  const auto release = [this](Core& core, std::int64_t budget) {
    core.granted = core.budget = budget;
    core.parked = false;
    ++running_;
    ::sem_post(&core.turn);
  };
  if (!taking_turns_) {
    for (Core& core : cores_) {
      if (core.has_work()) release(core, full_speed_budget);
    }
    return;
  }
  if (running_ > 0 || !step_end_) return;
  Core* next = nullptr;
  for (Core& core : cores_) {
    if (!core.has_work() || core.spinning || core.time >= *step_end_) continue;
    if (next == nullptr || core.time < next->time) next = &core;
  }
  if (next != nullptr) return release(*next, (*step_end_ - next->time) / next->per_instruction + 1);
  step_end_.reset();
  ::sem_post(&step_done_);
}

void Scheduler::run_cores_until(FineTime end) {
  {
    const std::lock_guard lock(mutex_);
    taking_turns_ = true;
    step_end_ = end;
    for (Core& core : cores_) core.spinning = false;
    dispatch();
  }
  wait_for(step_done_);
}

int Scheduler::poll(std::span<pollfd> fds, std::optional<Time> timeout) {
  const Time deadline = timeout ? now() + *timeout : Time::max();
  for (;;) {
    set_fixed_speed(page_->fixed_speed.wanted);
    Time sleep = std::min(deadline - now(), full_speed_poll);
    if (at_fixed_speed()) {
      const Time lead = host_deadline_ - host_now();
      sleep = lead > most_lead ? lead : 0s;
    }
    const timespec limit = to_timespec(std::max<Time>(sleep, 0s));
    const int ready = USBETH_REAL(ppoll)(fds.data(), fds.size(), &limit, nullptr);
    if (ready != 0 || now() >= deadline) return ready;
    if (at_fixed_speed()) step(deadline);
  }
}

void Scheduler::stop_taking_turns() {
  page_->fixed_speed.wanted = false;
  set_fixed_speed(false);
}

void Scheduler::set_fixed_speed(bool fixed) {
  if (fixed == at_fixed_speed()) return;
  if (fixed) {
    run_cores_until(FineTime::min());  // so that each stops at the end of its turn
    const std::lock_guard lock(mutex_);
    next_completions_ = now();
    clock_->stand_at(next_completions_);
    for (Core& core : cores_) core.time = next_completions_ - clock_->start();
    next_placement_ = {};
    page_->fixed_speed.actual = true;
    return;
  }
  clock_->run(now(), host_now());
  tell_lab({.fixed_speed = false});
  const std::lock_guard lock(mutex_);
  move_to_host_cpu(any_host_cpu);
  page_->fixed_speed.actual = taking_turns_ = false;
  dispatch();
}

void Scheduler::step(Time deadline) {
  const Time start = now();
  Time end = std::min(deadline, next_completions_);
  std::unique_lock lock(mutex_);
  if (host_now() >= next_placement_) share_one_host_cpu();
  if (std::ranges::any_of(cores_, &Core::has_work)) {
    end = std::min(end, start + longest_step);
    lock.unlock();
    run_cores_until(end - clock_->start());
    lock.lock();
  }
  for (Core& core : cores_) {
    if (!core.has_work()) continue;
    const std::int64_t spun = (end - most_lag - clock_->start() - core.time) / core.per_instruction;
    if (spun <= 0) continue;
    core.time += spun * core.per_instruction;
    core.counts->spun += static_cast<std::uint64_t>(spun);
  }
  lock.unlock();
  clock_->stand_at(end);
  host_deadline_ = std::max(host_deadline_, host_now() - most_lead) + (end - start);
  if (end < next_completions_) return;
  next_completions_ += completion_interval;
  tell_lab({.fixed_speed = true, .host_cpu = host_cpu_});
}

void Scheduler::tell_lab(BoardMessage message) const {
  if (::write(lab_socket_, &message, sizeof message) < 0) std::_Exit(1);
  ssize_t count = 0;
  while ((count = ::read(lab_socket_, &message, sizeof message)) < 0 && errno == EINTR) continue;
  if (count <= 0) std::_Exit(1);
}

// Now and then the host chooses again, so that two boards do not stay on the same core.
void Scheduler::share_one_host_cpu() {
  host_cpus_.place(::pthread_self(), any_host_cpu);
  ::usleep(100);
  move_to_host_cpu(::sched_getcpu());
  next_placement_ = host_now() + placement_interval;
}

void Scheduler::move_to_host_cpu(int cpu) {
  host_cpu_ = cpu;
  host_cpus_.place(::pthread_self(), cpu);
  for (const Core& core : cores_) {
    if (core.started) host_cpus_.place(core.thread, cpu);
  }
}

}  // namespace usbeth::lab
