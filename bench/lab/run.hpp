#pragma once

#include "lab/options.hpp"

namespace usbeth::lab {

// Boots the guest, runs the command in it, and returns the command's exit status. A violation,
// a crash of the guest or the deadline prints the console and throws Error. Once per process.
int run(const RunOptions& options);

// Turns the options of `usbeth bench` in `command` into a whole command, which gives each adapter
// its far end unless the user has, and shares the folder that the result goes to.
RunOptions with_bench_command(RunOptions options, const std::filesystem::path& usbeth);

// Runs that, brings the result out, and returns the exit status.
int run_bench(const RunOptions& options);

}  // namespace usbeth::lab
