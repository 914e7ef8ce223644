// Child processes, and the descriptors that lead to them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "usbeth/fd.hpp"

namespace usbeth::lab {

// Returns an exit status.
using Program = std::function<int()>;

// Runs `program`, turning an exception into a line on standard error and a status of 1 or 2.
int run_reporting(const Program& program);

// Forks. The child has default signal handling, and of the descriptors only the standard three
// and `keep`, which survive an exec.
pid_t spawn(const Program& program, const std::vector<int>& keep = {});

// Replaces the process. If that fails, says why and returns 126 or 127, as a shell does.
int execute(const std::vector<std::string>& arguments);

int wait_for_exit(pid_t child);

// Makes `fd` the descriptor `target`; or /dev/null, if it is negative.
void redirect(int target, int fd = -1);

// `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Fd, Fd> socket_pair(int type);
void set_nonblocking(int fd);

}  // namespace usbeth::lab
