// The xHCI driver's tracepoints, in a tracefs instance of our own, so that nobody else's tracing
// is disturbed. They copy no payload, but fire before a URB's status is stored.
//
// An event names a device by its address and its slot, and not by bus or controller. Addresses
// repeat on each bus and slots on each controller, so where another device would look the same,
// this source refuses. Only debugfs tells the slot.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "host/controller.hpp"
#include "host/fields.hpp"
#include "trace/live_source.hpp"
#include "undo/journal.hpp"
#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::trace {
namespace {

std::string instances_folder(const host::SystemFiles& files) {
  for (const std::string top : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (files.exists(top + "/instances")) return top + "/instances/";
  }
  return {};
}

struct XhciPlace {
  bool on_xhci = false;
  std::optional<unsigned> slot;
};

XhciPlace place_of(const std::string& port, const host::SystemFiles& files) {
  const auto controller = host::controller_of_port(port, files);
  if (!controller || !controller->driver.starts_with("xhci")) return {};
  const auto folder = fmt::format("/sys/kernel/debug/usb/xhci/{}/devices/", controller->name);
  for (const auto& slot : files.list(folder)) {
    if (files.read(folder + slot + "/name") == port) return {true, host::number_in<unsigned>(slot)};
  }
  return {true, std::nullopt};
}

// The device's slot, where that is known.
std::optional<unsigned> check_distinct(const TracedDevice& device, const host::SystemFiles& files) {
  const XhciPlace own = place_of(device.port, files);
  if (!own.on_xhci) throw Error(fmt::format("port {} is not on an xHCI controller", device.port));
  for (const auto& port : files.list("/sys/bus/usb/devices")) {
    const auto other = device_in_port(port, files);
    if (!other || port == device.port || other->address != device.address) continue;
    const XhciPlace place = place_of(port, files);
    if (place.on_xhci && (!own.slot || !place.slot || own.slot == place.slot)) {
      throw Error(fmt::format("the xHCI tracepoints cannot tell port {} from port {}; replug one",
                              device.port, port));
    }
  }
  return own.slot;
}

class TracefsInstance {
 public:
  explicit TracefsInstance(host::SystemFiles files)
      : files_(std::move(files)), journal_(name_, undo::Journal::Mode::best_effort, files_) {
    const std::string folder = instances_folder(files_);
    if (folder.empty() && ::geteuid() != 0) throw Error("the tracepoints need root; use sudo");
    if (folder.empty()) {
      throw Error("tracefs is not mounted; run `sudo mount -t tracefs none /sys/kernel/tracing`");
    }
    path_ = folder + "usbeth-" + name_ + "/";
    journal_.record(undo::TraceInstance{path_});
    if (::mkdir(files_.locate(path_).c_str(), 0700) != 0) {
      throw_errno(fmt::format("cannot create {} (that needs root)", path_));
    }
  }

  // The instance as a root of its own.
  host::SystemFiles files() const { return host::SystemFiles(files_.locate(path_)); }

  void set(const std::string& name, const std::string& value) const {
    if (const auto error = files().write(name, value)) {
      throw Error(fmt::format("cannot set {}{}: {}", path_, name, error.message()));
    }
  }

  // Not every kernel has every option.
  void clear_option(const std::string& name) const {
    if (files().exists("options/" + name)) set("options/" + name, "0");
  }

  Fd open(const std::string& name, int flags) const {
    Fd file(::open(files().locate(name).c_str(), flags | O_CLOEXEC));
    if (!file) throw_errno(fmt::format("cannot open {}{}", path_, name));
    return file;
  }

 private:
  host::SystemFiles files_;
  std::string name_ = undo::unique_journal("trace");
  undo::Journal journal_;
  std::string path_;
};

class XhciSource final : public LiveSource {
 public:
  XhciSource(TracedDevice device, std::optional<unsigned> slot, const host::SystemFiles& files)
      : device_(std::move(device)), instance_(files) {
    if (!instance_.files().exists("events/xhci-hcd")) {
      throw Error("this kernel has no xHCI tracepoints");
    }
    instance_.set("tracing_on", "0");
    // An instance starts with the top level's options, which may change how lines look.
    for (const char* option : {"raw", "hex", "bin", "latency-format", "fields", "stacktrace"}) {
      instance_.clear_option(option);
    }
    instance_.set("options/context-info", "1");
    instance_.set("options/disable_on_free", "1");
    instance_.set("trace_clock", "mono");
    instance_.set("buffer_size_kb", "4096");  // for each core: about 50,000 events
    // Without this, addresses are hashed, and all alike until the kernel has gathered entropy.
    instance_.clear_option("hash-ptr");
    for (const std::string event : {"xhci_urb_enqueue", "xhci_urb_giveback"}) {
      const std::string folder = "events/xhci-hcd/" + event;
      if (slot) instance_.set(folder + "/filter", fmt::format("slot_id == {}", *slot));
      instance_.set(folder + "/enable", "1");
    }
    pipe_ = instance_.open("trace_pipe", O_RDONLY | O_NONBLOCK);
    stop_on_close_ = instance_.open("free_buffer", O_WRONLY);
    instance_.set("tracing_on", "1");
  }

  void collect(Summariser& into) override {
    for (int reads = 0; reads < 256 && read_lines(into);) ++reads;
  }

  void stop() override { instance_.set("tracing_on", "0"); }

  std::uint64_t finish(Summariser& into) override {
    stop();
    while (read_lines(into)) {
    }
    std::uint64_t lost = 0;
    for (const auto& cpu : instance_.files().list("per_cpu")) {
      const auto stats = instance_.files().read("per_cpu/" + cpu + "/stats").value_or("");
      for (const auto line : host::lines_of(stats)) {
        const auto parts = host::split(line, ":");
        if (parts.size() == 2 && (parts[0].ends_with("overrun") || parts[0] == "dropped events")) {
          lost += host::number_in(parts[1]).value_or(0);
        }
      }
    }
    return lost;
  }

 private:
  bool read_lines(Summariser& into) {
    const ssize_t count = ::read(pipe_.get(), buffer_.data(), buffer_.size());
    if (count < 0 && errno != EAGAIN) throw_errno("cannot read the xHCI tracepoints");
    if (count <= 0) return false;
    text_.append(buffer_.data(), static_cast<std::size_t>(count));
    const std::size_t whole = text_.rfind('\n') + 1;
    for (const auto line : host::split(std::string_view(text_).substr(0, whole), "\n")) {
      const auto event = parse_xhci_line(line, device_.bus);
      if (event && event->endpoint.device == device_.address) into.add(*event);
    }
    text_.erase(0, whole);
    return true;
  }

  TracedDevice device_;
  TracefsInstance instance_;  // before the files, which must be closed for it to go
  Fd pipe_;
  Fd stop_on_close_;  // so that even SIGKILL ends the tracing and frees its buffers
  std::array<char, 16384> buffer_{};
  std::string text_;
};

// The word that follows `label`.
std::string_view word_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  return text.substr(0, text.find(' '));
}

}  // namespace

// "<idle>-0 [000] d.h2. 7.000123: xhci_urb_giveback: ep1in-bulk: urb 00000000a1b2c3d4
// pipe 3221258880 slot 1 length 72/16384 sgs 0/0 stream 0 flags 00010200"
std::optional<UrbEvent> parse_xhci_line(std::string_view line, unsigned bus) {
  const std::size_t name = line.rfind(": xhci_urb_");
  if (name == std::string_view::npos) return std::nullopt;
  const std::string_view before = line.substr(0, name), after = line.substr(name);
  const auto stamp = host::split(before.substr(before.rfind(' ') + 1), ".");
  const auto lengths = host::split(word_after(after, " length "), "/");
  if (stamp.size() != 2 || lengths.size() != 2) return std::nullopt;

  const bool submitted = after.starts_with(": xhci_urb_enqueue");
  const auto seconds = host::number_in<std::uint32_t>(stamp[0]);
  const auto microseconds = host::number_in<std::uint32_t>(stamp[1]);
  const auto length = host::number_in<std::uint32_t>(lengths[submitted ? 1 : 0]);
  const auto pipe = host::number_in<std::uint32_t>(word_after(after, " pipe "));
  if (!seconds || !microseconds || !length || !pipe) return std::nullopt;
  return UrbEvent{
      .kind = submitted ? UrbEvent::Kind::submitted : UrbEvent::Kind::completed,
      .id = host::number_in(word_after(after, " urb "), 16).value_or(0),
      .time = std::chrono::seconds(*seconds) + Time(*microseconds),
      .endpoint = {bus, *pipe >> 8 & 0x7f, (*pipe & 0x80) != 0, *pipe >> 15 & 0xf,
                   static_cast<TransferType>(*pipe >> 30)},
      .length = *length,
  };
}

std::unique_ptr<LiveSource> open_xhci(const TracedDevice& device, const host::SystemFiles& files) {
  const auto slot = check_distinct(device, files);
  undo::Report of_killed_traces;
  undo::Journal::undo_abandoned(
      of_killed_traces,
      [](const auto& name) { return name.starts_with(undo::settings_journal("trace")); }, files);
  return std::make_unique<XhciSource>(device, slot, files);
}

}  // namespace usbeth::trace
