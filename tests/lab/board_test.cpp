#include <gmock/gmock.h>

#include <memory>

#include "lab/board/clock.hpp"
#include "lab/board/installation.hpp"
#include "lab/board/model.hpp"
#include "lab/board/profile.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::uint64_t> millions_a_second(const BoardModel& board) {
  std::vector<std::uint64_t> speeds;
  speeds.reserve(board.cores.size());
  for (const BoardCore& core : board.cores)
    speeds.push_back(core.instructions_per_second() / 1000000);
  return speeds;
}

TEST(BoardModel, AnInstructionTakesFourCycles) {
  EXPECT_THAT(millions_a_second(make_board_model("pi4")), ElementsAre(375, 375, 375, 375));
  EXPECT_THAT(millions_a_second(make_board_model("pi4", 2000, 2)), ElementsAre(500, 500));
}

TEST(BoardModel, LittleCoresKeepTheirShareOfAnotherClock) {
  EXPECT_THAT(millions_a_second(make_board_model("rockpro64")),
              ElementsAre(167, 167, 167, 167, 450, 450));
  EXPECT_THAT(millions_a_second(make_board_model("rockpro64", 900)),
              ElementsAre(83, 83, 83, 83, 225, 225));
}

TEST(BoardClock, StandsStillAndThenRunsOnFromThere) {
  BoardClock clock(100s, 5000s);
  EXPECT_EQ(clock.now([] { return 103s; }), 103s);
  clock.stand_at(104s);
  EXPECT_EQ(clock.now([] { return 200s; }), 104s);
  clock.run(104s, 200s);
  EXPECT_EQ(clock.now([] { return 201s; }), 105s);
  // The board may be a moment ahead of the host.
  clock.run(300s, 299s);
  EXPECT_EQ(clock.now([] { return 301s; }), 302s);
}

TEST(BoardQemu, AnUntriedVersionIsRefusedByName) {
  check_qemu_version("QEMU emulator version 7.2.22 (Debian 1:7.2+dfsg-7+deb12u18)");
  check_qemu_version("QEMU emulator version 10.0.2 (Debian 1:10.0.2+ds-2)");
  EXPECT_THAT([] { check_qemu_version("QEMU emulator version 8.2.2 (Ubuntu)"); },
              testing::ThrowsMessage<Error>(HasSubstr("has QEMU 8.2.2")));
  EXPECT_THROW(check_qemu_version(""), Error);
}

TEST(BoardProfile, HoldsOnlyWhatRanWithinTheWindow) {
  // Left as it is, so that only the part in use takes memory.
  const auto counts = std::make_unique_for_overwrite<BlockCounts>();
  board::ControlPage page;
  page.core_count = 2;
  counts->blocks[0] = {.address = 1, .instructions = 10, .runs = {500, 500}};
  counts->size = 1;
  Profile profile(*counts, page);
  profile.open_window();
  counts->blocks[0].runs = {530, 500};
  counts->blocks[1] = {.address = 2, .instructions = 5, .runs = {0, 20}};
  counts->size = 2;
  profile.close_window();
  counts->blocks[1].runs = {900, 900};
  profile.keep_window("a \x1b run", 100);

  const std::string text = profile.to_text([](const BlockCounts::Block& block) {
    return block.address == 1 ? Symbol{"tcp_ack", "kernel"} : Symbol{"main", "usbeth"};
  });
  EXPECT_THAT(text, HasSubstr("## a ? run: instructions per byte, of 100\n"));
  EXPECT_THAT(text, ContainsRegex("4.0000 +3.0000 +1.0000 +all "));
  EXPECT_THAT(text, ContainsRegex("3.0000 +3.0000 +0.0000 +kernel +tcp_ack\n"
                                  " +1.0000 +0.0000 +1.0000 +usbeth +main\n"));
}

}  // namespace
}  // namespace usbeth::lab
