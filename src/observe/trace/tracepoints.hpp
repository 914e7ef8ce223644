// Tracepoints in a tracefs instance of our own, so that nobody else's tracing is disturbed.
//
// They are read in binary: the kernel could not print them as fast as a gigabit makes them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/system_files.hpp"
#include "trace/cpu_event.hpp"
#include "undo/journal.hpp"
#include "usbeth/fd.hpp"

struct kbuffer;
struct tep_format_field;
struct tep_handle;
struct tracefs_cpu;
struct tracefs_instance;

namespace usbeth::trace {

struct Tracepoint {
  std::string system;  // such as "irq"
  std::string name;    // such as "irq_handler_entry"
};

// Every call may throw Error, which names the remedy.
class Tracepoints {
 public:
  explicit Tracepoints(const host::SystemFiles& files);

  bool has(const Tracepoint& point) const;
  // `field` gives the events' value. `filter` is in the kernel's language. Returns false if this
  // kernel has no such tracepoint.
  bool enable(const Tracepoint& point, CpuEvent::Kind kind, const char* field,
              const std::string& filter = "");

  // A new tracepoint that fires with `point`, and has the `fields`, which may follow its pointers.
  // See Documentation/trace/eprobetrace.rst in Linux.
  Tracepoint add_probe(const Tracepoint& point, const std::string& fields);
  // The first argument that a function of the kernel gets while this thread runs `cause`.
  // Call it before any tracepoint is enabled.
  std::uint64_t first_argument_of(const char* function, const std::function<void()>& cause);
  // In bytes. A 32-bit program may run on a 64-bit kernel.
  int kernel_word_size() const;

  // Nothing is recorded until this is called with true.
  void record(bool on) const;
  // Passes on the events from before `horizon`, of all cores, in the order of time.
  void read(Nanos horizon, const std::function<void(const CpuEvent&)>& take);
  std::uint64_t lost_events() const;
  std::vector<unsigned> cpus() const;

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;
  // A field that the tracepoint lacks is null, and reads as 0.
  struct Format {
    CpuEvent::Kind kind{};
    tep_format_field *value{}, *pipe{}, *urb{}, *thread{}, *name{};
  };

  void check(int outcome, const std::string& action) const;
  void decode_page(unsigned cpu);

  std::string name_ = undo::unique_journal("trace");
  undo::Journal journal_;  // before the files, which must be closed for the instance to go
  undo::TraceInstance place_;
  Owned<tracefs_instance> instance_;
  Owned<tep_handle> parser_;
  Owned<kbuffer> reader_;
  std::map<int, Format> formats_;                 // by the kernel's id
  std::map<unsigned, Owned<tracefs_cpu>> pipes_;  // by core
  Fd stop_on_close_;  // so that even SIGKILL ends the tracing and frees its buffers
  std::vector<std::uint8_t> page_;
  std::vector<CpuEvent> held_;  // read, and not yet passed on
};

}  // namespace usbeth::trace
