// The options that `usbeth bench` and `usbeth search` share.
#pragma once

#include <CLI/CLI.hpp>

#include "rig/plan.hpp"

namespace usbeth::cli {

CLI::Option* add_repeatable(CLI::App& app, const std::string& name, Strings& values,
                            const std::string& type, const std::string& help);

// The result's file, and the far end.
void add_rig_options(CLI::App& app, rig::Options& options);
// The adapter, and how a run is made. `usual_seconds` is for the help.
void add_run_options(CLI::App& app, rig::Options& options, double usual_seconds);

// The driver's own parser judges its options, before any time is spent. Throws UsageError.
void check_driver_options(const rig::Plan& plan);
// Adds what a result records of this program. Throws UsageError without a server.
void complete_for_running(rig::Options& options);

}  // namespace usbeth::cli
