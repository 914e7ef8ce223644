// iperf3 prints text before and after its JSON, writes nan as a number, and before 3.11 uses one
// key for both directions of --bidir. So one pass copies each object out of the text and repairs it
// before the real parser sees it. The same pass refuses input that is too deep or too large.
#include "result/documents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <nlohmann/json.hpp>

#include "usbeth/error.hpp"

namespace usbeth::result {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_values = 10'000'000;
constexpr std::array<std::string_view, 3> sum_keys{"\"sum\"", "\"sum_sent\"", "\"sum_received\""};
constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view blanks = " \t\r\n";

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  // Moves to the next '{' that a key follows.
  bool find_object() {
    for (; (at_ = text_.find('{', at_)) != nowhere; ++at_) {
      if (next_visible(at_ + 1) == '"') return true;
    }
    return false;
  }

  Json read_object() {
    const std::size_t start = at_;
    const std::string mended = copy_object();
    try {
      return Json::parse(mended);
    } catch (const Json::parse_error& error) {
      throw Error(fmt::format("the JSON is damaged at line {}",
                              lines(text_.substr(0, start)) +
                                  lines(std::string_view(mended).substr(0, error.byte - 1)) + 1));
    } catch (const Json::out_of_range&) {
      throw Error("the JSON is damaged: it holds a number that is too large");
    }
  }

 private:
  static std::ptrdiff_t lines(std::string_view text) { return std::ranges::count(text, '\n'); }

  char next_visible(std::size_t from) const {
    const std::size_t found = text_.find_first_not_of(blanks, from);
    return found == nowhere ? '\0' : text_[found];
  }

  std::string_view take_until(std::size_t end) {
    const std::string_view taken = text_.substr(at_, end - at_);
    at_ += taken.size();
    return taken;
  }

  std::string_view take_string() {
    std::size_t end = at_ + 1;
    while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2U : 1U;
    return take_until(end + 1);
  }

  std::string_view take_word() {
    const std::string_view word = take_until(text_.find_first_of(",:{}[]\" \t\r\n", at_));
    const std::string_view bare = word.substr(word.starts_with('-') ? 1 : 0, 3);
    return bare == "nan" || bare == "NaN" || bare == "inf" || bare == "Inf" ? "null" : word;
  }

  void copy_string(std::string& copy, std::bitset<sum_keys.size()>& sums_seen) {
    const std::string_view string = take_string();
    copy += string;
    const auto sum =
        static_cast<std::size_t>(std::ranges::find(sum_keys, string) - sum_keys.begin());
    if (sum == sum_keys.size() || next_visible(at_) != ':') return;
    if (sums_seen[sum]) copy.insert(copy.size() - 1, "_bidir_reverse");
    sums_seen[sum] = true;
  }

  std::string copy_object() {
    std::string copy;
    std::vector<std::bitset<sum_keys.size()>> open;
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == '"') {
        copy_string(copy, open.back());
      } else if (std::string_view(",:{}[] \t\r\n").find(c) == nowhere) {
        copy += take_word();
      } else {
        copy += text_[at_++];
        if (c == '{' || c == '[') open.emplace_back();
        if (c == '}' || c == ']') open.pop_back();
        if (open.empty()) return copy;
        if (open.size() > deepest_nesting) {
          throw Error(fmt::format("the JSON is nested more than {} deep, which no result is",
                                  deepest_nesting));
        }
        if ((c == ',' || c == '{' || c == '[') && ++values_ > most_values) {
          throw Error(fmt::format("the JSON holds more than {} million values, which is the limit",
                                  most_values / 1'000'000));
        }
      }
    }
    throw Error("the JSON is cut short");
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

Documents find_documents(std::string_view utf8) {
  Documents found;
  try {
    for (Scanner scanner(utf8); scanner.find_object();)
      found.objects.push_back(scanner.read_object());
  } catch (const Error& error) {
    found.damage = error.what();
  }
  return found;
}

}  // namespace usbeth::result
