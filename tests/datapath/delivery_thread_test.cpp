// The receiver with a real second thread, and a sink that notes what it gets and from whom.
#include <gtest/gtest.h>

#include <future>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "datapath/receiver.hpp"
#include "drivers/families.hpp"
#include "idle_transport.hpp"

namespace usbeth::datapath {
namespace {

class SecondThread : public testing::TestWithParam<BufferMode>, public FrameSink {
 protected:
  void SetUp() override {
    transport.on_submit = [this](Transfer& transfer) { submitted.push_back(&transfer); };
    receiver.start();
  }

  void receive(std::span<const RxFrame> frames) override {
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
    receiver.completed(transfer);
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
  const Options options{.buffers = GetParam(), .delivery_thread = true};
  Counters counters;
  IdleTransport transport;
  std::unique_ptr<Chip> chip = drivers::find_family("r8153").make(transport, {});
  Receiver receiver{transport, *chip, *this, options, counters};
};

INSTANTIATE_TEST_SUITE_P(Buffers, SecondThread,
                         testing::Values(BufferMode::mapped, BufferMode::staged),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(SecondThread, FramesKeepTheirOrderAsTheWorkChangesHands) {
  std::mt19937 random(1);
  while (completed < 5000) {
    receiver.share_work(random() % 2 == 0);
    for (auto count = random() % 12; count != 0 && !submitted.empty(); --count) complete_one();
    receiver.flush();
    if (submitted.empty() || random() % 8 == 0) receiver.settle();
  }
  receiver.settle();
  receiver.flush();
  expect_all_in_order();
  EXPECT_EQ(threads.size(), 2U);
  EXPECT_EQ(submitted.size(), options.rx_urbs);
}

TEST_P(SecondThread, TheFirstThreadTakesTheWorkBack) {
  receiver.share_work(true);
  complete_one();
  receiver.flush();
  receiver.share_work(false);
  for (int round = 0; round < 1000 && receiver.delivering(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (!submitted.empty()) complete_one();
    receiver.flush();
  }
  EXPECT_FALSE(receiver.delivering());
  receiver.settle();
  expect_all_in_order();
}

TEST_P(SecondThread, ASlowSinkHoldsItsUrbsButNotTheFirstThread) {
  std::promise<void> open;
  gate = open.get_future();
  receiver.share_work(true);
  while (!submitted.empty()) {
    complete_one();
    receiver.flush();
    receiver.share_work(false);  // the rest must still queue behind the first
  }
  EXPECT_EQ(completed, options.rx_urbs);
  EXPECT_TRUE(receiver.delivering());
  open.set_value();
  receiver.stop();
  expect_all_in_order();
  EXPECT_TRUE(submitted.empty());
}

}  // namespace
}  // namespace usbeth::datapath
