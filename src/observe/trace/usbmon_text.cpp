// A line is: the URB's address, microseconds, S, C or E, then type and direction:bus:device:
// endpoint, the status or a setup packet, isochronous descriptors, the length, and a mark with
// some data. People save it from terminals, so other lines are passed over, with a warning.
//
// The program usbmon(8) prints the time in seconds, "-" as a submission's status, and the data on
// lines of their own.
#include "trace/usbmon.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/fields.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

using host::number_in;
using Words = std::vector<std::string_view>;

constexpr std::size_t longest_line = 4096;
constexpr std::uint64_t most_idle_lines = 1000;  // in a row, without an event
constexpr Time stamp_period = std::chrono::seconds(4096);

std::optional<Endpoint> parse_text_address(std::string_view word) {
  const Words parts = host::split(word, ":");
  if (parts.size() < 3 || parts.size() > 4 || parts[0].size() != 2) return std::nullopt;
  const std::size_t type = std::string_view("ZICB").find(parts[0][0]);
  const char way = parts[0][1];
  const auto bus = number_in<std::uint16_t>(parts.size() == 4 ? parts[1] : "0");
  const auto device = number_in<std::uint8_t>(parts[parts.size() - 2]);
  const auto number = number_in<std::uint8_t>(parts.back());
  if (type > 3 || (way != 'i' && way != 'o') || !bus || !device || !number) return std::nullopt;
  return Endpoint{*bus, *device, way == 'i', *number, static_cast<TransferType>(type)};
}

// Microseconds, or seconds with a decimal point.
std::optional<Time> parse_text_time(std::string_view word) {
  const std::size_t point = word.find('.');
  if (point == std::string_view::npos) {
    const auto microseconds = number_in(word);
    if (!microseconds || *microseconds >> 62 != 0) return std::nullopt;
    return Time(*microseconds);
  }
  const auto seconds = number_in<std::uint32_t>(word.substr(0, point));
  std::string fraction(word.substr(point + 1));
  if (!seconds || !number_in(fraction)) return std::nullopt;
  fraction.resize(6, '0');
  return std::chrono::seconds(*seconds) + Time(number_in(fraction).value_or(0));
}

std::optional<UrbEvent> parse_text_event(const Words& words, bool may_be_cut) {
  if (words.size() < 6 || words[2].size() != 1) return std::nullopt;
  const auto id = number_in(words[0], 16);
  const auto stamp = parse_text_time(words[1]);
  const auto kind = kind_of_letter(words[2][0]);
  const auto endpoint = parse_text_address(words[3]);
  if (!id || !stamp || !kind || !endpoint) return std::nullopt;

  std::size_t at = 5;
  const std::string_view said = words[4].substr(0, words[4].find(':'));
  const auto status = said == "-" && kind == UrbEvent::Kind::submitted ? 0 : number_in<int>(said);
  if (!status) {
    if (kind != UrbEvent::Kind::submitted || words[4].size() != 1) return std::nullopt;
    at += 5;  // a setup packet
  } else if (endpoint->type == TransferType::isochronous &&
             words[4].find(':') != std::string_view::npos) {
    for (++at; at < words.size() && words[at].find(':') != std::string_view::npos;) ++at;
  }
  const auto length = at < words.size() ? number_in<std::uint32_t>(words[at]) : std::nullopt;
  // Any length but 0 has a mark after it, so without one it may have lost digits.
  if (!length || (may_be_cut && *length != 0 && at + 1 == words.size())) return std::nullopt;
  return UrbEvent{*kind, *id, *stamp, *endpoint, *length, status.value_or(0)};
}

bool begins_like_event(const Words& words) {
  return words[0].size() >= 8 && number_in(words[0], 16).has_value();
}

bool names_endpoint(const Words& words) {
  return std::ranges::any_of(words, [](auto word) { return parse_text_address(word).has_value(); });
}

class TextReader {
 public:
  // Throws Error if the rest of the file is not worth reading.
  void feed(std::string_view text) {
    for (const char each : text) {
      const bool ends_line = each == '\r' || (each == '\n' && previous_ != '\r');
      previous_ = each;
      if (ends_line) {
        take_line(false);
      } else if (each != '\n') {
        line_ += each;
      }
      if (line_.size() > longest_line) {
        throw Error(fmt::format("line {} is longer than {} bytes", number_ + 1, longest_line));
      }
    }
  }

  Summary finish(std::string damage) {
    if (damage.empty()) take_line(true);
    if (summariser_.empty()) throw Error(why_no_event());
    Summary summary = summariser_.summary();
    summary.source = "text";
    if (foreign_.count != 0) summary.warnings.push_back(foreign_.describe("not usbmon's"));
    if (damage.empty() && damaged_.count != 0) damage = damaged_.describe("cut short or damaged");
    summary.damage = std::move(damage);
    return summary;
  }

 private:
  struct SkippedLines {
    std::uint64_t count = 0;
    std::uint64_t first = 0;

    void note(std::uint64_t line) { first = count++ == 0 ? line : first; }
    std::string describe(std::string_view fault) const {
      if (count == 1) return fmt::format("line {} is {}", first, fault);
      return fmt::format("line {} and {} more are {}", first, count - 1, fault);
    }
  };

  std::string why_no_event() const {
    if (unread_.count != 0) {
      return fmt::format(
          "line {} is in a layout of usbmon's text that usbeth does not know; it reads lines such "
          "as `d5ea89a0 3575914555 S Bi:2:004:1 -115 512 <`, with nothing before them",
          unread_.first);
    }
    if (damaged_.count == 0) return "it is not a pcap, pcapng or usbmon text file";
    return fmt::format("line {} is cut short or not usbmon's, and no line is whole",
                       damaged_.first);
  }

  // usbmon(8) shows it in hexadecimal and as text. A copy from a web page may have lost the indent.
  bool is_data(const Words& words) const {
    const auto is_hex = [](auto word) { return word.size() <= 8 && number_in(word, 16); };
    if (!data_follows_ || words.empty() || names_endpoint(words)) return false;
    return line_.starts_with(' ') || line_.starts_with('\t') || std::ranges::all_of(words, is_hex);
  }

  void take_line(bool may_be_cut) {
    ++number_;
    if (line_.starts_with("\xef\xbb\xbf")) line_.erase(0, 3);
    const Words words = host::words_of(line_);
    if (auto event = parse_text_event(words, may_be_cut)) {
      // Only the kernel's own microseconds wrap.
      const bool wraps = words[1].find('.') == std::string_view::npos && last_stamp_ < stamp_period;
      if (wraps && event->time + stamp_period / 2 < last_stamp_) wrapped_ += stamp_period;
      last_stamp_ = event->time;
      event->time += wrapped_;
      summariser_.add(*event);
      last_event_line_ = number_;
      data_follows_ = words.back() == "=";
    } else if (is_data(words)) {
      last_event_line_ = number_;
    } else if (!words.empty()) {
      if (!may_be_cut && names_endpoint(words)) unread_.note(number_);
      (begins_like_event(words) ? damaged_ : foreign_).note(number_);
    }
    line_.clear();
    if (!may_be_cut && number_ - last_event_line_ > most_idle_lines) {
      throw Error(fmt::format("the {} lines after line {} hold no event", most_idle_lines,
                              last_event_line_));
    }
  }

  Summariser summariser_;
  std::string line_;
  char previous_ = 0;
  std::uint64_t number_ = 0;
  std::uint64_t last_event_line_ = 0;
  SkippedLines foreign_, damaged_;
  SkippedLines unread_;  // those among them that are whole, and name an endpoint
  bool data_follows_ = false;
  Time last_stamp_{}, wrapped_{};
};

}  // namespace

Summary read_usbmon_text(std::FILE* file) {
  // Each piece is decoded alone, and it takes four bytes to tell UTF-16. So four are always held
  // back for the next piece.
  constexpr std::size_t piece = 1 << 16, held_back = 4;
  TextReader reader;
  std::string bytes;
  try {
    for (bool more = true; more;) {
      const std::size_t held = bytes.size();
      bytes.resize(piece + held_back);
      bytes.resize(held + std::fread(&bytes[held], 1, bytes.size() - held, file));
      if (std::ferror(file) != 0) throw_errno("reading failed");
      more = bytes.size() == piece + held_back;
      reader.feed(to_utf8(std::string_view(bytes).substr(0, more ? piece : bytes.size())));
      bytes.erase(0, piece);
    }
  } catch (const Error& error) {
    return reader.finish(error.what());
  }
  return reader.finish("");
}

}  // namespace usbeth::trace
