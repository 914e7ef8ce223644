// The options of the commands that take an adapter, in groups. The object must stay where it is
// until the command line has been parsed.
#pragma once

#include <optional>
#include <string>

#include "service/service.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace usbeth::cli {

std::string_view flag_of(OptionError::Option option);

class DriverOptions {
 public:
  void add_adapter(CLI::App& app);
  void add_receive_tuning(CLI::App& app);
  void add_transmit_tuning(CLI::App& app);
  void add_emulation(CLI::App& app);

  // After parsing. Throws UsageError.
  service::Config finish() const;

  service::Config config;

 private:
  service::Emulation emulation_;
  std::optional<std::string> chip_;
  std::optional<std::string> usb_id_;
  std::optional<std::string> speed_;
  std::optional<std::string> duplex_;
  std::optional<std::string> mac_;
  std::optional<std::string> cpus_;
  std::optional<unsigned> rx_timer_;
  std::optional<unsigned> batch_time_;
  std::optional<std::string> buffers_;
  std::string usb_ = "super";
  CLI::Option* emulate_ = nullptr;
};

}  // namespace usbeth::cli
