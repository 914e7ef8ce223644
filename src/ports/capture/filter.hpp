#pragma once

#include <memory>
#include <string>

#include "usbeth/bytes.hpp"

struct bpf_program;

namespace usbeth::capture {

// An expression in tcpdump's language, for Ethernet frames.
class Filter {
 public:
  // An empty one accepts everything. Throws UsageError with libpcap's reason.
  explicit Filter(const std::string& expression);

  bool accepts(Bytes frame) const { return !program_ || run(frame); }

 private:
  bool run(Bytes frame) const;

  std::shared_ptr<bpf_program> program_;
};

}  // namespace usbeth::capture
