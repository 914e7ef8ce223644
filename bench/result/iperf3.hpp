// Reads what an iperf3 client or server printed with -J or --json-stream, from 3.0 onward.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "result/result.hpp"

namespace usbeth::result {

struct Iperf3Output {
  std::string failure;  // why there are no figures; empty after a good run
  std::string version;  // "3.12"
  std::string title;
  std::string cookie;  // the same wherever one test is printed
  Workload workload;
  std::optional<Flow> to_server;
  std::optional<Flow> from_server;  // with -R or --bidir
};

// Never throws over the text: an error from iperf3, output that is cut short or is not iperf3's,
// a run that ended early and a TCP run that delivered nothing all come back as `failure`.
Iperf3Output read_iperf3(std::string_view output);

}  // namespace usbeth::result
