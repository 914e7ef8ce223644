// The engine with all its threads, in real time, on an emulator that has a thread of its own too.
// Under ThreadSanitizer these also show that the threads share nothing unguarded.
#include "engine/runner.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "drivers/families.hpp"
#include "emu/in_process_adapter.hpp"
#include "host/threads.hpp"
#include "packets/packets.hpp"
#include "support/memory_far_end.hpp"
#include "tap/tap_port.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

constexpr MacAddress address{2, 0, 0, 0, 0, 2};

class EchoingFarEnd final : public emu::MemoryFarEnd {
 public:
  bool write(Bytes frame) override {
    push(frame);
    return true;
  }
};

// A TAP's port that can be made to fail, and notes who writes to it.
class WatchedPort final : public Port {
 public:
  explicit WatchedPort(int fd) : tap(fd, {}) {}

  void write(std::span<const RxFrame> frames) override {
    if (fails) throw Error("the port has failed");
    if (std::this_thread::get_id() != engine_thread_) written_by_another_thread = true;
    tap.write(frames);
  }
  void flush() override { tap.flush(); }
  void allow_ack_thinning(bool allowed) override { tap.allow_ack_thinning(allowed); }
  int fd() const override { return tap.fd(); }
  void read(SendBuffer& buffer) override { tap.read(buffer); }
  PortCounters counters() const override { return tap.counters(); }

  tap::TapPort tap;
  std::atomic<bool> fails = false;
  std::atomic<bool> written_by_another_thread = false;

 private:
  std::thread::id engine_thread_ = std::this_thread::get_id();
};

// To the engine, its thread looks fully busy if that flag is set.
class LoadedLoop final : public EventLoop {
 public:
  std::unique_ptr<Watch> watch(int fd, Ready ready, Callback callback) override {
    return real_->watch(fd, ready, std::move(callback));
  }
  std::unique_ptr<Watch> watch_signals(std::initializer_list<int> signals,
                                       std::function<void(int)> callback) override {
    return real_->watch_signals(signals, std::move(callback));
  }
  std::unique_ptr<Timer> timer(Callback callback) override {
    return real_->timer(std::move(callback));
  }
  TimePoint now() const override { return real_->now(); }
  Duration cpu_time() const override { return loaded_ ? 2 * now().time_since_epoch() : Duration(); }
  void run() override { real_->run(); }
  void stop() override { real_->stop(); }

  explicit LoadedLoop(const std::atomic<bool>& loaded) : loaded_(loaded) {}

 private:
  const std::atomic<bool>& loaded_;
  std::unique_ptr<EventLoop> real_ = make_packet_loop();
};

class Threads : public testing::TestWithParam<const char*> {
 protected:
  static std::array<Fd, 2> socket_pair() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data());
    return {Fd(ends[0]), Fd(ends[1])};
  }

  void SetUp() override {
    log::set_level(log::Level::error);
    runner.to_engine([](Engine& engine) { engine.configure({address}); });
  }

  // On the control thread.
  void await_link() {
    while (!link.up) loop->run();
  }

  // Sends so many numbered frames at once, and returns whether all came back in order.
  bool echoes(std::uint32_t count, Duration timeout = 60s) {
    packets::Frame frame = packets::raw_frame(1400);
    for (std::uint32_t i = 0; i < count; ++i) {
      store_le32(frame, 20, sent + i);
      const packets::Frame packet = packets::tap_packet(frame);
      if (::write(ends[1].get(), packet.data(), packet.size()) < 0) return false;
    }
    const std::uint32_t first = std::exchange(sent, sent + count);
    packets::Frame packet(2000);
    for (std::uint32_t next = first; next != sent;) {
      pollfd ready{ends[1].get(), POLLIN, 0};
      if (::poll(&ready, 1, static_cast<int>(timeout / 1ms)) <= 0) return false;
      if (::read(ends[1].get(), packet.data(), packet.size()) < 0) return false;
      const std::uint32_t number = load_le32(packet, sizeof(net::VirtioHeader) + 20);
      if (number >= first && number != next++) return false;
    }
    return true;
  }

  bool echoes_again() {
    for (int tries = 0; tries < 600; ++tries) {
      if (echoes(1, 100ms)) return true;
    }
    return false;
  }

  std::uint32_t sent = 0;
  LinkState link;
  std::atomic<bool> loaded = false;
  std::array<Fd, 2> ends = socket_pair();
  std::unique_ptr<EventLoop> loop = make_event_loop();
  emu::InProcessAdapter adapter{{.chip = GetParam()}, std::make_unique<EchoingFarEnd>()};
  WatchedPort port{ends[0].get()};
  Runner runner{*loop,
                adapter,
                drivers::find_family(GetParam()),
                port,
                {.receive_cpus = host::cores_of(0), .arp_probes = false},
                {.link_changed =
                     [this](const LinkState& now) {
                       link = now;
                       loop->stop();
                     }},
                std::make_unique<LoadedLoop>(loaded)};
};

INSTANTIATE_TEST_SUITE_P(Chips, Threads, testing::Values("r8153", "ax88179"),
                         [](const auto& test) { return test.param; });

TEST_P(Threads, CommandsAndSnapshotsCrossWhileFramesMove) {
  runner.run([&] {
    await_link();
    for (std::uint64_t round = 1; round <= 100; ++round) {
      runner.to_engine([this, on = round % 2 == 0](Engine& engine) {
        engine.probes().set_on(on);
        port.tap.set_coalescing(on);
        engine.configure({.address = address, .promiscuous = on});
      });
      ASSERT_TRUE(echoes(20));
      // A snapshot is an earlier one if the engine is held up.
      while (runner.snapshot().counters.port.packets != 20 * round) std::this_thread::yield();
    }
  });
  EXPECT_EQ(runner.snapshot().counters.rx.frames, 2000U);
}

TEST_P(Threads, TheReceiveThreadJoinsInUnderLoadAndFramesKeepTheirOrder) {
  loaded = true;
  runner.run([&] {
    await_link();
    for (int shared_rounds = 0; shared_rounds < 50;) {
      ASSERT_TRUE(echoes(40));
      if (port.written_by_another_thread.exchange(false)) ++shared_rounds;
      runner.to_engine([this](Engine&) { port.tap.set_promiscuous(false); });
      if (sent % 400 == 0) runner.snapshot();
    }
  });
}

TEST_P(Threads, AFaultIsMendedWhileTheControlThreadIsAway) {
  runner.run([&] {
    await_link();
    adapter.inject(emu::parse_fault_kind("stall"));
    while (runner.snapshot().counters.recoveries == 0) echoes(1, 10ms);
    EXPECT_TRUE(echoes_again());
  });
}

TEST_P(Threads, AStuckLogHoldsUpNoFrame) {
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe2(pipe.data(), O_NONBLOCK), 0);
  const Fd reader(pipe[0]), writer(pipe[1]), standard_error(::dup(STDERR_FILENO));
  while (::write(writer.get(), "\n", 1) > 0) {
  }
  ::fcntl(writer.get(), F_SETFL, 0);
  ::dup2(writer.get(), STDERR_FILENO);
  bool moved = false;
  {
    const log::Background background;
    runner.run([&] {
      await_link();
      runner.to_engine([](Engine&) {
        for (int line = 0; line < 2000; ++line) log::error("a line");
      });
      moved = echoes(20);
    });
    // The lines that were kept fit in the pipe.
    std::array<char, 1 << 16> lines{};
    EXPECT_GT(::read(reader.get(), lines.data(), lines.size()), 0);
  }
  ::dup2(standard_error.get(), STDERR_FILENO);
  EXPECT_TRUE(moved);
}

TEST_P(Threads, AFailureOfTheEngineEndsTheControlLoop) {
  const auto control = [&] {
    await_link();
    port.fails = true;
    echoes(1, 0ms);
    for (;;) loop->run();
  };
  EXPECT_THROW(runner.run(control), Error);
  port.fails = false;
}

TEST_P(Threads, AFailureOfTheControlThreadEndsTheEngine) {
  EXPECT_THROW(runner.run([] { throw UsageError("no"); }), UsageError);
}

}  // namespace
}  // namespace usbeth::engine
