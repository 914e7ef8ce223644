#include "base/wrap.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <clocale>
#include <cwchar>

namespace usbeth {
namespace {

// Takes the first character off `text`, and gives its width.
std::size_t take_character(std::string_view& text) {
  const auto* next = text.begin();
  const auto code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
  text = {next, text.end()};
  if (code < 0x80) return 1;
  // The program's own locale is "C", in which wcwidth() knows only ASCII.
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

// The bytes of the longest start that fits, and of one character at least.
std::size_t fitting(std::string_view text, std::size_t columns) {
  std::size_t bytes = 0;
  std::size_t width = 0;
  for (std::string_view rest = text; !rest.empty(); bytes = text.size() - rest.size()) {
    width += take_character(rest);
    if (width > columns && bytes > 0) break;
  }
  return bytes;
}

}  // namespace

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

std::vector<std::string> wrap(std::string_view text, std::size_t columns) {
  std::vector<std::string> lines;
  do {
    std::size_t end = fitting(text, columns);
    if (const std::size_t space = text.substr(0, end + 1).rfind(' ');
        end < text.size() && space != std::string_view::npos && space > 0)
      end = space;
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  } while (!text.empty());
  return lines;
}

}  // namespace usbeth
