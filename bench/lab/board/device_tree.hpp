#pragma once

#include <string>
#include <vector>

#include "lab/board/model.hpp"

namespace usbeth::lab {

// The tree that QEMU makes for the machine in `qemu`, a command, changed to describe the board:
// its name, the strength of its cores, and DMA that is not coherent.
std::string make_device_tree(const BoardModel& board, std::vector<std::string> qemu);

}  // namespace usbeth::lab
