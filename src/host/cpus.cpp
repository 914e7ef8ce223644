// Busy time is the time that passed less the idle time. A tickless kernel times idleness exactly,
// and stops that clock for each interrupt, whereas it only samples the busy columns of /proc/stat
// at the tick and so misses short bursts, which is most of what a network driver does.
//
// /proc/stat rounds to 10 ms. /proc/timer_list has the same clock in nanoseconds, but leaves out
// a sleep that is still going on, so it serves only on a single core, which is awake to read it.
#include "host/cpus.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "host/fields.hpp"

namespace usbeth::host {
namespace {

constexpr unsigned most_cpus = 8192;  // the kernel's own limit

std::string cpu_file(unsigned cpu, std::string_view name) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name);
}

std::vector<unsigned> online_cpus(const SystemFiles& files) {
  auto cpus = parse_cpu_list(files.read("/sys/devices/system/cpu/online").value_or(""));
  if (!cpus.empty()) return cpus;
  for (const auto& name : files.list("/sys/devices/system/cpu")) {
    const auto cpu = number_after("cpu", name);
    if (cpu && files.read(cpu_file(*cpu, "online")) != "0") cpus.push_back(*cpu);
  }
  std::ranges::sort(cpus);
  return cpus;
}

// Cores of one kind differ by a few percent where the maker marks its best ones.
bool sort_into_kinds(std::vector<Core>& cores, const SystemFiles& files, std::string_view measure) {
  std::vector<std::uint64_t> strengths;
  for (const Core& core : cores) {
    const auto strength = files.read_number(cpu_file(core.cpu, measure));
    if (!strength) return false;
    strengths.push_back(*strength);
  }
  if (strengths.empty()) return false;
  const auto [weakest, strongest] = std::ranges::minmax(strengths);
  const std::uint64_t threshold = weakest + weakest / 8;
  if (strongest <= threshold) return false;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    cores[i].kind = strengths[i] > threshold ? CoreKind::big : CoreKind::little;
  }
  return true;
}

void refine_from_timer_list(CpuTimes& times, CpuTimes::Time stolen, const SystemFiles& files) {
  const std::string text = files.read("/proc/timer_list").value_or("");
  std::int64_t now = 0, idle = 0;
  for (const auto line : lines_of(text)) {
    const auto words = split(line, " :");
    if (words.size() < 3 || words.back() != "nsecs") continue;
    const auto value = number_in<std::int64_t>(words[words.size() - 2]).value_or(0);
    if (words[0] == "now") now = value;
    if (words[0] == ".idle_sleeptime" || words[0] == ".iowait_sleeptime") idle += value;
  }
  if (now == 0 || idle == 0) return;
  times.at = CpuTimes::Time(now);
  times.source = "/proc/timer_list";
  times.cpus.begin()->second.idle = CpuTimes::Time(idle) + stolen;
}

}  // namespace

std::vector<unsigned> parse_cpu_list(std::string_view text) {
  std::vector<unsigned> cpus;
  for (const auto range : split(text, ",")) {
    const std::size_t dash = range.find('-');
    const auto first = number_in<unsigned>(range.substr(0, dash));
    const auto last = number_in<unsigned>(range.substr(dash + 1));  // the same without a dash
    if (!first || !last || *last >= most_cpus || cpus.size() >= most_cpus) break;
    for (unsigned cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::optional<std::vector<unsigned>> parse_whole_cpu_list(std::string_view text) {
  const auto ranges = split(text, ",");
  const auto invalid = [](std::string_view range) { return parse_cpu_list(range).empty(); };
  // split() leaves out empty parts.
  const bool gaps = std::ssize(ranges) != std::ranges::count(text, ',') + 1;
  if (gaps || std::ranges::any_of(ranges, invalid)) return std::nullopt;
  return parse_cpu_list(text);
}

std::string format_cpu_mask(const std::vector<unsigned>& cpus) {
  std::vector<std::uint32_t> groups(1);
  for (const unsigned cpu : cpus) {
    groups.resize(std::max<std::size_t>(groups.size(), cpu / 32 + 1));
    groups[cpu / 32] |= 1U << cpu % 32;
  }
  std::string mask = fmt::format("{:x}", groups.back());
  for (std::size_t i = groups.size() - 1; i-- > 0;) mask += fmt::format(",{:08x}", groups[i]);
  return mask;
}

std::vector<unsigned> parse_cpu_mask(std::string_view mask) {
  std::vector<unsigned> cpus;
  unsigned cpu = 0;
  for (const char& digit : std::views::reverse(mask)) {
    unsigned bits = 0;
    if (std::from_chars(&digit, &digit + 1, bits, 16).ec != std::errc()) continue;
    for (unsigned bit = 0; bit < 4; ++bit, ++cpu) {
      if ((bits >> bit & 1U) != 0) cpus.push_back(cpu);
    }
  }
  return cpus;
}

std::string_view name_of(CoreKind kind) {
  if (kind == CoreKind::uniform) return "uniform";
  return kind == CoreKind::big ? "big" : "little";
}

std::string clock_folder(unsigned cpu) { return cpu_file(cpu, "cpufreq/"); }

std::vector<Core> list_cores(const SystemFiles& files) {
  std::vector<Core> cores;
  for (const unsigned cpu : online_cpus(files)) {
    cores.push_back(
        {.cpu = cpu,
         .max_khz = files.read_number(cpu_file(cpu, "cpufreq/cpuinfo_max_freq")),
         .governor = files.read(cpu_file(cpu, "cpufreq/scaling_governor")).value_or("")});
  }
  if (!sort_into_kinds(cores, files, "cpu_capacity")) {
    sort_into_kinds(cores, files, "cpufreq/cpuinfo_max_freq");
  }
  return cores;
}

std::optional<std::uint64_t> current_khz(unsigned cpu, const SystemFiles& files) {
  // The first asks the hardware, and only root may read it. The second is what the kernel asked
  // for.
  const auto measured = files.read_number(cpu_file(cpu, "cpufreq/cpuinfo_cur_freq"));
  return measured ? measured : files.read_number(cpu_file(cpu, "cpufreq/scaling_cur_freq"));
}

bool CpuTimes::times_interrupts() const {
  return std::ranges::any_of(cpus, [](const auto& each) { return each.second.irq > Time{}; });
}

CpuTimes read_cpu_times(const SystemFiles& files, CpuTimes::Time now) {
  enum Column : std::size_t { user = 1, nice, system, idle, iowait, irq, softirq, steal };
  const auto tick = CpuTimes::Time(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  CpuTimes times{.at = now, .source = "/proc/stat"};
  CpuTimes::Time stolen{};
  const std::string text = files.read("/proc/stat").value_or("");
  for (const auto line : lines_of(text)) {
    if (!line.starts_with("cpu")) continue;
    const auto words = words_of(line);
    const auto cpu = number_after("cpu", words[0]);
    if (!cpu || words.size() <= idle) continue;
    const auto time = [&](Column column) {
      const auto ticks = column < words.size() ? number_in(words[column]).value_or(0) : 0;
      // 2^33 ticks are years; anything far beyond is damage, and must not overflow.
      return tick * static_cast<std::int64_t>(std::min(ticks, std::uint64_t{1} << 37));
    };
    stolen = time(steal);
    times.cpus[*cpu] = {time(idle) + time(iowait) + stolen, time(user) + time(nice), time(system),
                        time(irq), time(softirq)};
  }
  if (times.cpus.size() == 1) refine_from_timer_list(times, stolen, files);
  return times;
}

std::vector<CpuLoad> load_between(const CpuTimes& before, const CpuTimes& after) {
  constexpr CpuTimes::Time none{};
  const auto total = std::max(after.at - before.at, none);
  const auto within = [&](CpuTimes::Time time) { return std::clamp(time, none, total); };
  std::vector<CpuLoad> loads;
  for (const auto& [cpu, end] : after.cpus) {
    const auto found = before.cpus.find(cpu);
    if (found == before.cpus.end()) continue;
    const CpuTimes::Cpu& start = found->second;
    loads.push_back({cpu, total, total - within(end.idle - start.idle),
                     within(end.user - start.user), within(end.system - start.system),
                     within(end.irq - start.irq), within(end.softirq - start.softirq)});
  }
  return loads;
}

}  // namespace usbeth::host
