// A result is meant to be shared, so it keeps only what a report needs.
#pragma once

#include "result/result.hpp"
#include "rig/options.hpp"

namespace usbeth::rig {

// The command, with only the options that a report repeats in its advice.
Argv command_to_keep(const Options& options);

// Pools the programs that have nothing to do with the benchmark under one name, and cuts the
// neighbour's command down to its program.
void remove_private_names(result::Run& run);

}  // namespace usbeth::rig
