// The receiver with a real second thread, and a port that notes what it gets and from whom.
#include <gtest/gtest.h>

#include <future>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "drivers/families.hpp"
#include "engine/receiver.hpp"
#include "idle_transport.hpp"

namespace usbeth::engine {
namespace {

class ReceiveThreadTest : public testing::TestWithParam<BufferMode>, public Port {
 protected:
  void SetUp() override {
    static_cast<IdleTransport&>(adapter.transport()).on_submit = [this](Transfer& transfer) {
      submitted.push_back(&transfer);
    };
    receiver.submit();
  }
  void TearDown() override { receiver.wait_for_thread(); }

  void end_batch() {
    if (receiver.batch_size() != 0) receiver.write(by_thread, false);
    receiver.submit();
  }

  void write(std::span<const RxFrame> frames) override {
    views.insert(views.end(), frames.begin(), frames.end());
  }
  // Reads the frames only now, so that a URB which was used again too early shows.
  void flush() override {
    if (gate.valid()) gate.wait();
    for (const RxFrame& frame : std::exchange(views, {}))
      numbers.push_back(load_le32(frame.bytes, 20));
    threads.insert(std::this_thread::get_id());
  }

  void complete_one() {
    packets::Frame frame = packets::raw_frame(60);
    store_le32(frame, 20, completed++);
    const packets::Frame bytes = rtl8153_transfer({frame});
    Transfer& transfer = *submitted.front();
    submitted.pop_front();
    std::ranges::copy(bytes, transfer.buffer.begin());
    transfer.actual = bytes.size();
    receiver.add(transfer);
    receiver.split(receiver.batch_size() - 1);
    if (receiver.batch_is_full()) end_batch();
  }

  void expect_all_in_order() {
    std::vector<std::uint32_t> expected(completed);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(numbers, expected);
  }

  std::vector<RxFrame> views;
  std::vector<std::uint32_t> numbers;
  std::set<std::thread::id> threads;
  std::shared_future<void> gate;
  std::uint32_t completed = 0;
  std::deque<Transfer*> submitted;
  bool by_thread = false;
  Options options{.buffers = GetParam()};
  Counters totals;
  Adapter adapter{std::make_unique<IdleTransport>(), drivers::find_family("r8153"), options};
  ReceiveThread thread{[this](std::size_t waiting) { return receiver.deliver(waiting); }, {}};
  Receiver receiver{adapter, *this, &thread, options, totals};
};

INSTANTIATE_TEST_SUITE_P(Buffers, ReceiveThreadTest,
                         testing::Values(BufferMode::mapped, BufferMode::staged),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(ReceiveThreadTest, FramesKeepTheirOrderAsTheWorkChangesHands) {
  std::mt19937 random(1);
  while (completed < 5000) {
    by_thread = random() % 2 == 0;
    for (auto count = random() % 12; count != 0 && !submitted.empty(); --count) complete_one();
    end_batch();
    if (submitted.empty() || random() % 8 == 0) receiver.wait_for_thread();
  }
  receiver.wait_for_thread();
  end_batch();
  expect_all_in_order();
  EXPECT_EQ(threads.size(), 2U);
  EXPECT_EQ(submitted.size(), options.rx_urbs);
}

TEST_P(ReceiveThreadTest, TheFirstThreadTakesTheWorkBack) {
  by_thread = true;
  complete_one();
  end_batch();
  by_thread = false;
  for (int round = 0; round < 1000 && receiver.thread_has_urbs(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (!submitted.empty()) complete_one();
    end_batch();
  }
  EXPECT_FALSE(receiver.thread_has_urbs());
  receiver.wait_for_thread();
  expect_all_in_order();
}

TEST_P(ReceiveThreadTest, ASlowPortHoldsItsUrbsButNotTheFirstThread) {
  std::promise<void> open;
  gate = open.get_future();
  by_thread = true;
  while (!submitted.empty()) {
    complete_one();
    end_batch();
    by_thread = false;  // the rest must still queue behind the first
  }
  EXPECT_EQ(completed, options.rx_urbs);
  EXPECT_TRUE(receiver.thread_has_urbs());
  open.set_value();
  receiver.wait_for_thread();
  expect_all_in_order();
  EXPECT_TRUE(submitted.empty());
}

}  // namespace
}  // namespace usbeth::engine
