// A row is a label, a count for each CPU, the interrupt chip, its own number and trigger, and the
// handlers between commas. Chips and handlers may both have spaces in their names, so the
// trigger is what tells them apart.
#include "host/interrupts.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "host/fields.hpp"
#include "usbeth/encoding.hpp"

namespace usbeth::host {
namespace {

bool is_trigger(std::string_view word) {
  return word == "Level" || word == "Edge" || word.ends_with("-edge") || word.ends_with("-level") ||
         word.ends_with("-fasteoi");
}

std::string_view text_from(std::string_view whole, const char* start) {
  return whole.substr(static_cast<std::size_t>(start - whole.data()));
}

std::vector<std::string> handlers_in(std::string_view description) {
  const auto words = words_of(description.substr(0, description.find(',')));
  if (words.empty()) return {};
  const auto trigger = std::ranges::find_if(words, is_trigger);
  const char* start =
      trigger != words.end() ? trigger->data() + trigger->size() : words.back().data();
  const auto names = split(text_from(description, start), ",");
  return {names.begin(), names.end()};
}

std::vector<unsigned> heading_cpus(std::string_view line) {
  std::vector<unsigned> cpus;
  for (const auto word : words_of(line)) {
    if (const auto cpu = number_after("CPU", word)) cpus.push_back(*cpu);
  }
  return cpus;
}

std::optional<Interrupt> parse_interrupt_row(std::string_view line) {
  const std::size_t colon = line.find(':');
  const std::string_view label = line.substr(0, colon);
  if (colon == std::string_view::npos || words_of(label).size() != 1) return std::nullopt;
  Interrupt row{.label = std::string(label), .number = number_in<unsigned>(label)};
  for (const auto word : words_of(line.substr(colon + 1))) {
    const auto count = number_in(word);
    if (!count) {
      row.chip = word;
      if (row.number) row.handlers = handlers_in(text_from(line, &word.front()));
      break;
    }
    row.counts.push_back(*count);
  }
  return row;
}

}  // namespace

std::uint64_t Interrupt::total() const {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

// "BRCM STB PCIe MSI", "BRCM-PCI-MSI-…" and "Brcm_MSI" are chained behind a Pi 4's PCIe bridge.
// "ARMCTRL-level" is the controller of the earlier ones, which has no affinity.
bool Interrupt::is_stuck() const {
  return chip.starts_with("BRCM") || chip == "Brcm_MSI" || chip.starts_with("ARMCTRL");
}

std::string_view Interrupt::usb_host() const {
  constexpr std::array<std::string_view, 6> kinds{"xhci", "ehci", "ohci",
                                                  "uhci", "dwc2", "dwc_otg"};
  for (const std::string_view kind : kinds) {
    for (const std::string& handler : handlers) {
      if (handler.starts_with(kind)) return kind;
    }
  }
  return {};
}

const Interrupt* InterruptTable::find(unsigned number) const {
  const auto found = std::ranges::find(rows, std::optional(number), &Interrupt::number);
  return found == rows.end() ? nullptr : &*found;
}

std::optional<unsigned> InterruptTable::busiest_cpu(const Interrupt& row) const {
  if (row.total() == 0) return std::nullopt;
  return cpus.at(
      static_cast<std::size_t>(std::ranges::max_element(row.counts) - row.counts.begin()));
}

InterruptTable parse_interrupts(std::string_view text) {
  InterruptTable table;
  for (const auto line : lines_of(text)) {
    if (auto row = parse_interrupt_row(line)) {
      table.rows.push_back(std::move(*row));
    } else if (table.cpus.empty()) {
      table.cpus = heading_cpus(line);
    }
  }
  // Where the heading is lost or cut short, assume that the CPUs are numbered consecutively.
  for (const Interrupt& row : table.rows) {
    while (table.cpus.size() < row.counts.size()) {
      table.cpus.push_back(table.cpus.empty() ? 0 : table.cpus.back() + 1);
    }
  }
  return table;
}

InterruptTable read_interrupts(const SystemFiles& files) {
  return parse_interrupts(to_utf8(files.read("/proc/interrupts").value_or("")));
}

}  // namespace usbeth::host
