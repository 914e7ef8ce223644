#include "usbeth/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "usbeth/error.hpp"

namespace usbeth {
namespace {

struct Converted {
  std::string text;
  bool clean = true;
};

// An invalid code unit becomes '?'.
Converted convert(std::string_view bytes, const char* encoding, std::size_t unit) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw_errno(fmt::format("cannot convert from {}", encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  Converted converted;
  auto* in = const_cast<char*>(bytes.data());
  std::size_t in_left = bytes.size();
  std::array<char, 4096> buffer{};
  while (in_left >= unit) {
    char* out = buffer.data();
    std::size_t out_left = buffer.size();
    const bool stuck =
        iconv(converter.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG;
    converted.text.append(buffer.data(), out);
    if (stuck) {
      converted.text += '?';
      converted.clean = false;
      const std::size_t skipped = std::min(unit, in_left);
      in += skipped;
      in_left -= skipped;
    }
  }
  return converted;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
  const bool two_units = bytes.size() >= 4;
  if (bytes.starts_with("\xff\xfe") || (two_units && bytes[1] == 0 && bytes[3] == 0)) {
    return convert(bytes, "UTF-16LE", 2).text;
  }
  if (bytes.starts_with("\xfe\xff") || (two_units && bytes[0] == 0 && bytes[2] == 0)) {
    return convert(bytes, "UTF-16BE", 2).text;
  }
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; }))
    return std::string(bytes);
  Converted utf8 = convert(bytes, "UTF-8", 1);
  return utf8.clean ? std::move(utf8.text) : convert(bytes, "CP1252", 1).text;
}

}  // namespace usbeth
