#include "lab/board/model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

std::vector<BoardModel> all_boards() {
  constexpr BoardCore pi4{1500};
  constexpr BoardCore little{1416, 485};
  constexpr BoardCore big{1800};
  return {{"pi4", "Raspberry Pi 4", {pi4, pi4, pi4, pi4}, false},
          {"rockpro64", "RockPro64", {little, little, little, little, big, big}, true}};
}

}  // namespace

std::vector<std::string> board_names() {
  std::vector<std::string> names;
  for (const BoardModel& board : all_boards()) names.push_back(board.name);
  return names;
}

BoardModel make_board_model(std::string_view name, std::optional<unsigned> mhz,
                            std::optional<unsigned> cpus) {
  const std::vector<BoardModel> boards = all_boards();
  const auto found = std::ranges::find(boards, name, &BoardModel::name);
  if (found == boards.end()) {
    throw UsageError(fmt::format("unknown board '{}'; choose from {}", printable(name),
                                 fmt::join(board_names(), ", ")));
  }
  BoardModel board = *found;
  if (cpus > board.cores.size()) {
    throw UsageError(fmt::format("--cpus: the {} has {} cores", board.name, board.cores.size()));
  }
  board.cores.resize(cpus.value_or(board.cores.size()));
  const unsigned fastest = std::ranges::max(board.cores, {}, &BoardCore::mhz).mhz;
  for (BoardCore& core : board.cores) core.mhz = core.mhz * mhz.value_or(fastest) / fastest;
  return board;
}

}  // namespace usbeth::lab
