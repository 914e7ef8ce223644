// Each command adds its options to `app`, and returns what to do once they are parsed. That gives
// the exit status, or throws Error.
#pragma once

#include <functional>

#include "base/strings.hpp"

namespace CLI {
class App;
}

namespace usbeth::cli {

using Action = std::function<int()>;

Action add_bench(CLI::App& app);
Action add_capture(CLI::App& app);
Action add_doctor(CLI::App& app);
Action add_drive(CLI::App& app, bool as_unit = false);
Action add_list(CLI::App& app);
Action add_report(CLI::App& app);
Action add_restore(CLI::App& app);
Action add_search(CLI::App& app);
Action add_selftest(CLI::App& app);
Action add_stats(CLI::App& app);
Action add_top(CLI::App& app);
Action add_trace(CLI::App& app);
Action add_tune(CLI::App& app);
Action add_unit(CLI::App& app);

// Parses the driver's options, and drives.
int drive_as_unit(const Strings& options);

// The whole program.
int run(int argc, char** argv);

}  // namespace usbeth::cli
