#include "host/command_prefix.hpp"

#include <fmt/core.h>

#include "host/process.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::host {

CommandPrefix::CommandPrefix(Argv prefix) : prefix_(std::move(prefix)) {
  const auto broken = [&](std::string_view why) {
    return Error(
        fmt::format("the prefix `{}` does not work ({}); it must run a program without "
                    "asking for a password, also under sudo",
                    printable(join_quoted(prefix_)), why));
  };
  // A shell on the way takes the quotes off.
  std::string echoed;
  try {
    echoed = output_of(command({"echo", "'usbeth'"}));
  } catch (const Error& error) {
    throw broken(error.what());
  }
  if (echoed.find("usbeth") == std::string::npos) throw broken("echo printed nothing");
  through_shell_ = echoed.find("'usbeth'") == std::string::npos;
}

Argv CommandPrefix::command(const Argv& words) const {
  Argv all = prefix_;
  for (const auto& word : words) all.push_back(through_shell_ ? quote(word) : word);
  return all;
}

}  // namespace usbeth::host
