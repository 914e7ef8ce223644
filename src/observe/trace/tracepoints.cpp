#include "trace/tracepoints.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <optional>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "undo/libtracefs.hpp"
#include "undo/trace.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

constexpr std::size_t buffer_kib = 4096;  // for each core: about 80,000 events

// Left to find tracefs itself, the library would mount it.
std::string use_mounted_tracefs(const host::SystemFiles& files) {
  for (const std::string top : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (!files.exists(top + "/instances")) continue;
    if (tracefs_set_tracing_dir(files.locate(top).data()) != 0) throw_errno("cannot use " + top);
    return top;
  }
  if (::geteuid() != 0) throw Error("the tracepoints need root; use sudo");
  throw Error("tracefs is not mounted; run `sudo mount -t tracefs none /sys/kernel/tracing`");
}

// Frees what the library has read. Empty if it could not.
std::string take_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, std::free);
  return owned ? owned.get() : "";
}

using OwnedProbe = std::unique_ptr<tracefs_dynevent, void (*)(tracefs_dynevent*)>;

OwnedProbe create_probe(tracefs_dynevent* described, const std::string& target) {
  OwnedProbe probe(described, tracefs_dynevent_free);
  if (!probe || tracefs_dynevent_create(probe.get()) != 0) {
    throw Error(fmt::format(
        "this kernel cannot probe {}, which takes Linux 5.15 and CONFIG_KPROBE_EVENTS", target));
  }
  return probe;
}

}  // namespace

Tracepoints::Tracepoints(const host::SystemFiles& files)
    : journal_(name_, undo::Journal::Mode::best_effort, files),
      place_{use_mounted_tracefs(files) + "/instances/usbeth-" + name_ + "/"},
      instance_(nullptr, tracefs_instance_free),
      parser_(tep_alloc(), tep_free),
      reader_(nullptr, kbuffer_free) {
  journal_.record(place_);
  instance_.reset(tracefs_instance_create(("usbeth-" + name_).c_str()));
  tracefs_instance* instance = instance_.get();
  if (!instance_) throw_errno(fmt::format("cannot create {} (that needs root)", place_.path));
  record(false);
  // An instance starts with the top level's options.
  check(tracefs_option_disable(instance, TRACEFS_OPTION_STACKTRACE), "set an option");
  check(tracefs_option_enable(instance, TRACEFS_OPTION_DISABLE_ON_FREE), "set an option");
  check(tracefs_instance_file_write(instance, "trace_clock", "mono"), "set the clock");
  check(tracefs_instance_set_buffer_size(instance, buffer_kib, -1), "size the buffers");

  auto header = take_text(tracefs_instance_file_read(instance, "events/header_page", nullptr));
  if (parser_ && !header.empty() &&
      tep_parse_header_page(parser_.get(), header.data(), header.size(), 0) == 0) {
    reader_.reset(kbuffer_alloc(kernel_word_size() == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
                                KBUFFER_ENDIAN_SAME_AS_HOST));
  }
  if (!reader_) throw Error("the format of this kernel's trace buffer is unknown");
  for (const host::Core& core : host::list_cores(files)) {
    Owned<tracefs_cpu> pipe(tracefs_cpu_open(instance, static_cast<int>(core.cpu), true),
                            tracefs_cpu_close);
    check(pipe ? 0 : -1, fmt::format("open the buffer of core {}", core.cpu));
    page_.resize(static_cast<std::size_t>(tracefs_cpu_read_size(pipe.get())));
    pipes_.emplace(core.cpu, std::move(pipe));
  }
  stop_on_close_.reset(tracefs_instance_file_open(instance, "free_buffer", O_WRONLY | O_CLOEXEC));
  check(stop_on_close_.get(), "open free_buffer");
}

void Tracepoints::check(int outcome, const std::string& action) const {
  if (outcome < 0) throw_errno(fmt::format("cannot {} in {}", action, place_.path));
}

int Tracepoints::kernel_word_size() const { return tep_get_header_page_size(parser_.get()); }

void Tracepoints::record(bool on) const {
  check(on ? tracefs_trace_on(instance_.get()) : tracefs_trace_off(instance_.get()),
        "switch the recording");
}

bool Tracepoints::has(const Tracepoint& point) const {
  return tracefs_event_file_exists(instance_.get(), point.system.c_str(), point.name.c_str(),
                                   "format");
}

bool Tracepoints::enable(const Tracepoint& point, CpuEvent::Kind kind, const char* field,
                         const std::string& filter) {
  const char* system = point.system.c_str();
  const char* name = point.name.c_str();
  // One by one, as tracefs_local_events() would also read all of the kernel's symbols.
  auto text = take_text(tracefs_event_file_read(instance_.get(), system, name, "format", nullptr));
  if (text.empty()) return false;
  // How to print an event is not needed, and may use what the library does not know.
  text = text.substr(0, text.find("print fmt:")) + "print fmt: \"\"\n";
  tep_event* event = nullptr;
  tep_parse_format(parser_.get(), &event, text.data(), text.size(), system);
  const auto find = [&](const char* wanted) { return tep_find_any_field(event, wanted); };
  if (event == nullptr || find(field) == nullptr) {
    throw Error(fmt::format("this kernel's tracepoint {} has no field {}", name, field));
  }
  formats_[event->id] = {kind,        find(field),        find("pipe"),
                         find("urb"), find("common_pid"), find("next_comm")};
  if (!filter.empty()) {
    check(tracefs_event_filter_apply(instance_.get(), event, filter.c_str()),
          "filter " + point.name);
  }
  // tracefs_event_enable() takes patterns, and so would search every system for each event.
  check(tracefs_event_file_write(instance_.get(), system, name, "enable", "1"),
        "enable " + point.name);
  return true;
}

Tracepoint Tracepoints::add_probe(const Tracepoint& point, const std::string& fields) {
  Tracepoint probe{undo::probe_group(place_), point.name};
  create_probe(tracefs_eprobe_alloc(probe.system.c_str(), probe.name.c_str(), point.system.c_str(),
                                    point.name.c_str(), fields.c_str()),
               point.name);
  return probe;
}

std::uint64_t Tracepoints::first_argument_of(const char* function,
                                             const std::function<void()>& cause) {
  const Tracepoint point{undo::probe_group(place_), function};
  // An event's `urb` is its one member that holds a pointer.
  const OwnedProbe probe = create_probe(
      tracefs_kprobe_alloc(point.system.c_str(), function, function, "urb=$arg1"), function);
  enable(point, {}, "urb", fmt::format("common_pid == {}", ::gettid()));
  record(true);
  cause();
  record(false);
  std::optional<std::uint64_t> argument;
  read(Nanos::max(), [&](const CpuEvent& event) { argument = argument.value_or(event.urb); });
  formats_.clear();  // the kernel gives the probe's id to the next one
  check(tracefs_dynevent_destroy(probe.get(), true), "remove a probe");
  if (!argument) throw Error(fmt::format("a probe on {} saw no call", function));
  return *argument;
}

void Tracepoints::decode_page(unsigned cpu) {
  kbuffer* reader = reader_.get();
  if (kbuffer_load_subbuffer(reader, page_.data()) != 0) return;
  unsigned long long stamp = 0;
  tep_record record{};
  record.data = kbuffer_read_event(reader, &stamp);
  if (kbuffer_missed_events(reader) != 0) {
    held_.push_back({CpuEvent::Kind::lost, Nanos(stamp) - Nanos(1), cpu});
  }
  const auto number = [&](tep_format_field* field) -> std::uint64_t {
    unsigned long long value = 0;
    return tep_read_number_field(field, record.data, &value) == 0 ? value : 0;
  };
  const auto narrow = [&](tep_format_field* field) {
    return static_cast<std::uint32_t>(number(field));
  };
  for (; record.data != nullptr; record.data = kbuffer_next_event(reader, &stamp)) {
    const auto found = formats_.find(tep_data_type(parser_.get(), &record));
    if (found == formats_.end()) continue;
    const Format& format = found->second;
    CpuEvent& event = held_.emplace_back(CpuEvent{format.kind, Nanos(stamp), cpu,
                                                  narrow(format.value), narrow(format.pipe),
                                                  number(format.urb), narrow(format.thread)});
    if (format.name == nullptr) continue;
    std::memcpy(event.name.data(), static_cast<const char*>(record.data) + format.name->offset,
                std::min(static_cast<std::size_t>(format.name->size), event.name.size()));
  }
}

void Tracepoints::read(Nanos horizon, const std::function<void(const CpuEvent&)>& take) {
  for (const auto& [cpu, pipe] : pipes_) {
    const auto older = static_cast<std::ptrdiff_t>(held_.size());
    // At most a buffer's worth, so that this returns even if events come faster than they are read.
    for (std::size_t pages = 2 * (buffer_kib << 10) / page_.size(); pages != 0; --pages) {
      const int count = tracefs_cpu_read(pipe.get(), page_.data(), true);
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
    const std::string file = fmt::format("per_cpu/cpu{}/stats", cpu);
    const auto stats =
        take_text(tracefs_instance_file_read(instance_.get(), file.c_str(), nullptr));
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
