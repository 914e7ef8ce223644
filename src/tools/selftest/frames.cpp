#include "selftest/frames.hpp"

#include "net/checksum.hpp"
#include "net/headers.hpp"

namespace usbeth::selftest {

bool has_right_checksums(Bytes frame) {
  const net::Layout layout = net::find_layout(frame);
  if (layout.payload == 0) return false;
  const std::size_t length = net::stated_length(frame, layout);
  if (length < layout.payload || length > frame.size()) return false;
  const Bytes headers = frame.first(layout.transport);
  if (!layout.ipv6 && net::sum_of(headers.subspan(layout.network)) != 0xffff) return false;
  return net::fold(std::uint64_t{net::pseudo_header_sum(frame, layout, length)} +
                   net::sum_of(frame.first(length).subspan(layout.transport))) == 0xffff;
}

std::optional<Bytes> find_tcp_option(Bytes header, std::uint8_t kind) {
  for (Bytes rest = header.subspan(net::tcp::size); rest.size() >= 2 && rest[0] != 0;) {
    const std::size_t length = rest[0] == no_operation ? 1 : rest[1];
    if (length == 0 || length > rest.size()) break;
    if (rest[0] == kind && length >= 2) return rest.first(length).subspan(2);
    rest = rest.subspan(length);
  }
  return std::nullopt;
}

}  // namespace usbeth::selftest
