#include "trace/usbmon.hpp"

#include <cstring>

namespace usbeth::trace {

std::optional<UrbEvent> parse_usbmon_record(Bytes record) {
  struct {
    std::uint64_t id;
    char kind;
    std::uint8_t type, endpoint, device;
    std::uint16_t bus;
    char setup_flag, data_flag;
    std::uint64_t seconds;
    std::uint32_t microseconds;
    std::int32_t status;
    std::uint32_t length, captured;
    std::uint64_t setup;
  } header{};
  static_assert(sizeof header == 48);
  if (record.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, record.data(), sizeof header);
  const auto kind = kind_of_letter(header.kind);
  if (!kind || header.type > 3 || header.seconds >> 40 != 0) return std::nullopt;
  return UrbEvent{
      .kind = *kind,
      .id = header.id,
      .time = std::chrono::seconds(header.seconds) + Time(header.microseconds),
      .endpoint = {header.bus, header.device, (header.endpoint & 0x80) != 0, header.endpoint & 0xfU,
                   static_cast<TransferType>(header.type)},
      .length = header.length,
      .status = header.status,
  };
}

}  // namespace usbeth::trace
