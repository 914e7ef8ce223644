#include "capture/filter.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::capture {

Filter::Filter(const std::string& expression) {
  constexpr std::size_t longest = 16384;
  if (expression.empty()) return;
  if (expression.size() > longest) {
    throw UsageError(fmt::format("--filter is too long; give at most {} characters", longest));
  }
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> compiler(pcap_open_dead(DLT_EN10MB, 65535),
                                                            pcap_close);
  if (!compiler) throw std::bad_alloc();
  auto program = std::make_unique<bpf_program>();
  if (pcap_compile(compiler.get(), program.get(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) !=
      0) {
    throw UsageError(
        fmt::format("--filter: {}; see man pcap-filter", printable(pcap_geterr(compiler.get()))));
  }
  program_.reset(program.release(), [](bpf_program* compiled) {
    pcap_freecode(compiled);
    delete compiled;
  });
}

bool Filter::run(Bytes frame) const {
  const auto length = static_cast<bpf_u_int32>(frame.size());
  const pcap_pkthdr header{.ts = {}, .caplen = length, .len = length};
  return pcap_offline_filter(program_.get(), &header, frame.data()) != 0;
}

}  // namespace usbeth::capture
