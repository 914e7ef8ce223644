// libtracefs's headers, made fit for C++.
#pragma once

// Version 1.6 passes a plain 0 for an enum to this function, which usbeth does not call.
// NOLINTNEXTLINE(readability-identifier-naming)
#define tracefs_hist_command(...) tracefs_hist_command_unused()
extern "C" {
#include <kbuffer.h>
#include <tracefs.h>
}
#undef tracefs_hist_command
