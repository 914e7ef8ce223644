#include "engine/moderation.hpp"

#include <gtest/gtest.h>

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

// Of 10 ms on a gigabit link, which carries 813 full frames in that time.
struct Window {
  std::uint64_t rx_frames = 0, tx_frames = 0, frame_size = 1514;
  std::uint64_t port_packets = 0, messages = 0;
  int engine_percent = 0, receive_percent = 0, port_percent = 0;
};

class ModerationTest : public testing::Test {
 protected:
  void pass(const Window& window, int times = 1) {
    for (; times != 0; --times) {
      now.time += 10ms;
      now.engine_cpu += window.engine_percent * 100us;
      now.receive_cpu += window.receive_percent * 100us;
      now.port_cpu += window.port_percent * 100us;
      now.rx.frames += window.rx_frames;
      now.rx.bytes += window.rx_frames * window.frame_size;
      now.tx.frames += window.tx_frames;
      now.tx.bytes += window.tx_frames * window.frame_size;
      now.port_packets += window.port_packets;
      now.messages += window.messages;
      if (window.messages != 0) last_message = now.time;
      moderation.update(now, last_message);
    }
  }
  bool may_sleep() const { return moderation.may_sleep(now.time, last_message); }

  LoadSample now{.time = TimePoint(1h)};
  TimePoint last_message;
  Moderation moderation{1000, false, now};
};

TEST_F(ModerationTest, SleepsOnlyWhileAStreamFillsTheWire) {
  pass({.rx_frames = 810, .engine_percent = 50});
  EXPECT_TRUE(may_sleep());
  EXPECT_EQ(moderation.rx_timer(), RxTimer::longest);
  // Its window, and so the delay, may be what limits this one.
  pass({.rx_frames = 600, .engine_percent = 40});
  EXPECT_FALSE(may_sleep());
  EXPECT_EQ(moderation.rx_timer(), RxTimer::usual);
  pass({.rx_frames = 810, .tx_frames = 500, .engine_percent = 50});
  EXPECT_FALSE(may_sleep());
  pass({.rx_frames = 810, .port_packets = 810, .engine_percent = 90});
  EXPECT_FALSE(may_sleep());
}

TEST_F(ModerationTest, OneRequestEndsTheSleepAtOnce) {
  pass({.rx_frames = 810, .engine_percent = 50});
  last_message = now.time;
  EXPECT_FALSE(may_sleep());
  pass({.rx_frames = 810, .engine_percent = 50}, 3);
  EXPECT_TRUE(may_sleep());
}

TEST_F(ModerationTest, LoneRequestsGetTheShortestTimerAndManyGetLinuxs) {
  Window requests{.rx_frames = 40, .frame_size = 160, .messages = 40, .engine_percent = 70};
  pass(requests, 5);
  EXPECT_EQ(moderation.rx_timer(), RxTimer::shortest);
  requests.rx_frames = requests.messages = 300;
  pass(requests, 5);
  EXPECT_EQ(moderation.rx_timer(), RxTimer::usual);
  requests.engine_percent = 100;
  pass(requests, 5);
  EXPECT_EQ(moderation.rx_timer(), RxTimer::usual);
  pass({});
  EXPECT_EQ(moderation.rx_timer(), RxTimer::shortest);
}

TEST_F(ModerationTest, LongAnswersKeepTheLongestTimerOnlyWhileTheCoreStaysFull) {
  Window answers{.rx_frames = 450, .port_packets = 70, .messages = 10, .engine_percent = 95};
  pass(answers, 5);
  EXPECT_EQ(moderation.rx_timer(), RxTimer::longest);
  int trials = 0;
  for (int window = 0; window < 300; ++window) {
    const bool trial = moderation.rx_timer() == RxTimer::longest;
    trials += trial ? 1 : 0;
    answers.engine_percent = trial ? 60 : 95;
    pass(answers);
  }
  EXPECT_LE(trials, 9);
}

TEST_F(ModerationTest, MergedBulkGetsTheReceiveThreadOnlyWhileOneCoreIsTooLittle) {
  pass({.rx_frames = 810, .port_packets = 50, .engine_percent = 85});
  EXPECT_FALSE(moderation.wants_receive_thread());
  pass({.rx_frames = 810, .port_packets = 50, .engine_percent = 99});
  pass({.rx_frames = 810, .port_packets = 50, .engine_percent = 60, .receive_percent = 60}, 10);
  EXPECT_TRUE(moderation.wants_receive_thread());
  EXPECT_FALSE(moderation.wants_port_thread());
  pass({.rx_frames = 810, .port_packets = 50, .engine_percent = 30, .receive_percent = 40}, 6);
  EXPECT_FALSE(moderation.wants_receive_thread());
}

TEST_F(ModerationTest, LoneFramesGetThePortsThreadFirst) {
  const Window flood{.rx_frames = 500, .port_packets = 500, .engine_percent = 100};
  pass(flood);
  EXPECT_TRUE(moderation.wants_port_thread());
  EXPECT_FALSE(moderation.wants_receive_thread());
  pass(flood);
  EXPECT_TRUE(moderation.wants_receive_thread());
  pass({}, 6);
  EXPECT_FALSE(moderation.wants_port_thread());
  EXPECT_FALSE(moderation.is_short_of_cpu());
}

TEST_F(ModerationTest, RestsLongerOnABusyCoreButKeepsTheAdapterFed) {
  EXPECT_EQ(moderation.sleep_after(50us, 200us), 200us);
  EXPECT_EQ(moderation.sleep_after(500us, 200us), 500us);
  EXPECT_EQ(moderation.sleep_after(900us, 200us), 300us);
  EXPECT_EQ(moderation.sleep_after(5ms, 200us), 200us);
}

}  // namespace
}  // namespace usbeth::engine
