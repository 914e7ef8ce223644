// A snapshot is a line with the format's version and a CRC-32 of the rest, and then its values in
// order: numbers in decimal, text in quotes, and a count before each list or optional value. JSON
// would not hold the bytes that devices and interface names may have. /run does not outlast a
// reboot, so a new version need not read an old one.
#include "takeover/snapshot.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <iomanip>
#include <sstream>
#include <tuple>

namespace usbeth::takeover {
namespace {

// Each names every member, so that a new one does not compile until it is saved too.
#define USBETH_MEMBERS(Type, ...) \
  auto members_of(Type& value) {  \
    auto& [__VA_ARGS__] = value;  \
    return std::tie(__VA_ARGS__); \
  }
// NOLINTBEGIN(bugprone-macro-parentheses)
USBETH_MEMBERS(UsbId, a, b)
USBETH_MEMBERS(UsbDeviceInfo, a, b, c, d, e, f, g)
USBETH_MEMBERS(usb::Interface, a, b)
USBETH_MEMBERS(usb::Device, a, b, c, d, e, f, g, h, i, j)
USBETH_MEMBERS(usb::PowerSwitch, a, b)
USBETH_MEMBERS(netlink::Attribute, a, b)
USBETH_MEMBERS(netlink::Link, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
USBETH_MEMBERS(netlink::Address, a, b, c, d, e, f, g, h, i)
USBETH_MEMBERS(netlink::NextHop, a, b, c, d)
USBETH_MEMBERS(netlink::Route, a, b, c, d, e, f, g, h, i, j, k, l, m)
USBETH_MEMBERS(netlink::Neighbour, a, b, c)
USBETH_MEMBERS(netlink::Qdisc, a, b)
USBETH_MEMBERS(netlink::InterfaceState, a, b, c, d, e, f, g, h)
USBETH_MEMBERS(netlink::NetworkState, a, b, c, d, e)
USBETH_MEMBERS(Adoption, a, b)
USBETH_MEMBERS(Snapshot, a, b, c, d, e)
USBETH_MEMBERS(TapSnapshot, a, b, c)
// NOLINTEND(bugprone-macro-parentheses)
#undef USBETH_MEMBERS

// One walk over the values serves both directions.
class Archive {
 public:
  Archive() = default;
  explicit Archive(const std::string& text) : stream_(text), reading_(true) {}

  std::string text() const { return stream_.str(); }
  bool read_it_all() { return !stream_.fail() && (stream_ >> std::ws).eof(); }

  template <typename T>
  void pass(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      // Through the widest type, because a stream takes a byte for a character.
      auto number = static_cast<std::int64_t>(value);
      pass_word(number);
      value = static_cast<T>(number);
    } else {
      std::apply([this](auto&... member) { (this->pass(member), ...); }, members_of(value));
    }
  }

  void pass(std::string& text) { pass_word(std::quoted(text)); }

  void pass(MacAddress& mac) {
    for (auto& byte : mac) pass(byte);
  }

  template <typename T>
  void pass(std::optional<T>& value) {
    bool present = value.has_value();
    pass(present);
    if (present) pass(value ? *value : value.emplace());
  }

  template <typename T>
  void pass(std::vector<T>& list) {
    std::size_t count = list.size();
    pass(count);
    for (std::size_t i = 0; i < count && stream_; ++i) {
      pass(reading_ ? list.emplace_back() : list[i]);
    }
  }

  void pass(std::pair<std::string, std::string>& entry) {
    pass(entry.first);
    pass(entry.second);
  }

  void pass(std::map<std::string, std::string>& map) {
    std::vector<std::pair<std::string, std::string>> entries(map.begin(), map.end());
    pass(entries);
    map.insert(entries.begin(), entries.end());
  }

 private:
  template <typename Word>
  void pass_word(Word&& word) {
    if (reading_) {
      stream_ >> std::forward<Word>(word);
    } else {
      stream_ << std::forward<Word>(word) << ' ';
    }
  }

  std::stringstream stream_;
  bool reading_ = false;
};

std::string heading_for(std::string_view body) {
  const auto* bytes = reinterpret_cast<const Bytef*>(body.data());
  return fmt::format("usbeth-record 1 {:08x}\n", crc32_z(0, bytes, body.size()));
}

template <typename T>
std::string encode_value(T value) {
  Archive archive;
  archive.pass(value);
  return heading_for(archive.text()) + archive.text();
}

template <typename T>
bool decode_value(const std::string& text, T& value) {
  const std::string body = text.substr(text.find('\n') + 1);
  if (!text.starts_with(heading_for(body))) return false;
  Archive archive(body);
  value = {};
  archive.pass(value);
  return archive.read_it_all();
}

}  // namespace

std::string encode(const Snapshot& snapshot) { return encode_value(snapshot); }
std::string encode(const TapSnapshot& snapshot) { return encode_value(snapshot); }
bool decode(const std::string& text, Snapshot& snapshot) { return decode_value(text, snapshot); }
bool decode(const std::string& text, TapSnapshot& snapshot) { return decode_value(text, snapshot); }

}  // namespace usbeth::takeover
