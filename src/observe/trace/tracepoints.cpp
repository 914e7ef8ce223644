#include "trace/tracepoints.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iterator>

extern "C" {
#include <event-parse.h>
#include <kbuffer.h>
}

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

constexpr std::size_t buffer_kib = 4096;  // for each core: about 80,000 events

std::string instances_folder(const host::SystemFiles& files) {
  for (const std::string top : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (files.exists(top + "/instances")) return top + "/instances/";
  }
  if (::geteuid() != 0) throw Error("the tracepoints need root; use sudo");
  throw Error("tracefs is not mounted; run `sudo mount -t tracefs none /sys/kernel/tracing`");
}

}  // namespace

Tracepoints::Tracepoints(const host::SystemFiles& files)
    : journal_(name_, undo::Journal::Mode::best_effort, files),
      path_(instances_folder(files) + "usbeth-" + name_ + "/"),
      instance_(files.locate(path_)),
      parser_(tep_alloc(), tep_free),
      reader_(nullptr, kbuffer_free) {
  journal_.record(undo::TraceInstance{path_});
  if (::mkdir(files.locate(path_).c_str(), 0700) != 0) {
    throw_errno(fmt::format("cannot create {} (that needs root)", path_));
  }
  record(false);
  set("options/stacktrace", "0");  // an instance starts with the top level's options
  set("options/disable_on_free", "1");
  set("trace_clock", "mono");
  set("buffer_size_kb", std::to_string(buffer_kib));

  std::string header = instance_.read("events/header_page").value_or("") + "\n";
  if (parser_ && tep_parse_header_page(parser_.get(), header.data(), header.size(), 0) == 0) {
    // The kernel's word size, which a 32-bit program on it does not share.
    const bool wide = tep_get_header_page_size(parser_.get()) == 8;
    reader_.reset(
        kbuffer_alloc(wide ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4, KBUFFER_ENDIAN_SAME_AS_HOST));
  }
  if (!reader_) throw Error("the format of this kernel's trace buffer is unknown");
  page_.resize(static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)));
  for (const host::Core& core : host::list_cores(files)) {
    pipes_[core.cpu] =
        open(fmt::format("per_cpu/cpu{}/trace_pipe_raw", core.cpu), O_RDONLY | O_NONBLOCK);
  }
  stop_on_close_ = open("free_buffer", O_WRONLY);
}

void Tracepoints::set(const std::string& name, const std::string& value) const {
  if (const auto error = instance_.write(name, value)) {
    throw Error(fmt::format("cannot set {}{}: {}", path_, name, error.message()));
  }
}

Fd Tracepoints::open(const std::string& name, int flags) const {
  Fd file(::open(instance_.locate(name).c_str(), flags | O_CLOEXEC));
  if (!file) throw_errno(fmt::format("cannot open {}{}", path_, name));
  return file;
}

bool Tracepoints::enable(const std::string& name, CpuEvent::Kind kind, const char* field,
                         const std::string& filter) {
  const std::string folder = "events/" + name;
  std::string text = instance_.read(folder + "/format").value_or("");
  if (text.empty()) return false;
  // How to print an event is not needed, and may use what the library does not know.
  text = text.substr(0, text.find("print fmt:")) + "print fmt: \"\"\n";
  tep_event* event = nullptr;
  tep_parse_format(parser_.get(), &event, text.data(), text.size(), "usbeth");
  const auto place = [&](const char* wanted) {
    const tep_format_field* found = event != nullptr ? tep_find_any_field(event, wanted) : nullptr;
    if (found == nullptr) return Field{};
    return Field{static_cast<std::size_t>(found->offset), static_cast<std::size_t>(found->size)};
  };
  const Format format{kind,         place(field),        place("pipe"),
                      place("urb"), place("common_pid"), place("next_comm")};
  if (event == nullptr || format.value.size == 0) {
    throw Error(fmt::format("this kernel's tracepoint {} has no field {}", name, field));
  }
  formats_[static_cast<std::uint64_t>(event->id)] = format;
  if (!filter.empty()) set(folder + "/filter", filter);
  set(folder + "/enable", "1");
  return true;
}

void Tracepoints::decode_page(unsigned cpu) {
  kbuffer* reader = reader_.get();
  if (kbuffer_load_subbuffer(reader, page_.data()) != 0) return;
  unsigned long long stamp = 0;
  const void* data = kbuffer_read_event(reader, &stamp);
  if (kbuffer_missed_events(reader) != 0) {
    held_.push_back({CpuEvent::Kind::lost, Nanos(stamp) - Nanos(1), cpu});
  }
  for (; data != nullptr; data = kbuffer_next_event(reader, &stamp)) {
    const auto* record = static_cast<const char*>(data);
    const auto number = [&](Field field) -> std::uint64_t {
      return tep_read_number(parser_.get(), record + field.offset, static_cast<int>(field.size));
    };
    const auto narrow = [&](Field field) { return static_cast<std::uint32_t>(number(field)); };
    const auto found = formats_.find(number({0, 2}));  // every record starts with its id
    if (found == formats_.end()) continue;
    const Format& format = found->second;
    CpuEvent& event = held_.emplace_back(CpuEvent{format.kind, Nanos(stamp), cpu,
                                                  narrow(format.value), narrow(format.pipe),
                                                  number(format.urb), narrow(format.thread)});
    std::memcpy(event.name.data(), record + format.name.offset,
                std::min(format.name.size, event.name.size()));
  }
}

void Tracepoints::read(Nanos horizon, const std::function<void(const CpuEvent&)>& take) {
  for (const auto& [cpu, pipe] : pipes_) {
    const auto older = static_cast<std::ptrdiff_t>(held_.size());
    // At most a buffer's worth, so that this returns even if events come faster than they are read.
    for (std::size_t pages = 2 * (buffer_kib << 10) / page_.size(); pages != 0; --pages) {
      const ssize_t count = ::read(pipe.get(), page_.data(), page_.size());
      if (count < 0 && errno != EAGAIN) throw_errno("cannot read the tracepoints");
      if (count <= 0) break;
      decode_page(cpu);
      if (std::ssize(held_) > older && held_.back().time >= horizon) break;
    }
    if (older == 0 || older == std::ssize(held_)) continue;  // already in order
    // Not inplace_merge, which clang finds deprecated in GCC 12's library.
    std::vector<CpuEvent> merged;
    merged.reserve(held_.size());
    const auto earlier = [](const CpuEvent& a, const CpuEvent& b) { return a.time < b.time; };
    std::merge(held_.begin(), held_.begin() + older, held_.begin() + older, held_.end(),
               std::back_inserter(merged), earlier);
    held_ = std::move(merged);
  }
  const auto later = std::ranges::lower_bound(held_, horizon, {}, &CpuEvent::time);
  std::for_each(held_.begin(), later, take);
  held_.erase(held_.begin(), later);
}

std::uint64_t Tracepoints::lost_events() const {
  std::uint64_t lost = 0;
  for (const auto& [cpu, pipe] : pipes_) {
    const auto stats = instance_.read(fmt::format("per_cpu/cpu{}/stats", cpu)).value_or("");
    for (const auto line : host::lines_of(stats)) {
      const auto parts = host::split(line, ":");
      if (parts.size() == 2 && (parts[0].ends_with("overrun") || parts[0] == "dropped events")) {
        lost += host::number_in(parts[1]).value_or(0);
      }
    }
  }
  return lost;
}

std::vector<unsigned> Tracepoints::cpus() const {
  std::vector<unsigned> all;
  all.reserve(pipes_.size());
  for (const auto& [cpu, pipe] : pipes_) all.push_back(cpu);
  return all;
}

}  // namespace usbeth::trace
