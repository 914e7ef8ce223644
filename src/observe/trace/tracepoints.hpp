// Tracepoints in a tracefs instance of our own, so that nobody else's tracing is disturbed.
//
// They are read in binary: the kernel could not print them as fast as a gigabit makes them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/system_files.hpp"
#include "trace/cpu_event.hpp"
#include "undo/journal.hpp"
#include "usbeth/fd.hpp"

struct tep_handle;
struct kbuffer;

namespace usbeth::trace {

// Every call may throw Error, which names the remedy.
class Tracepoints {
 public:
  explicit Tracepoints(const host::SystemFiles& files);

  // `name` is such as "irq/irq_handler_entry", and `field` gives the events' value. `filter` is in
  // the kernel's language. Returns false if this kernel has no such tracepoint.
  bool enable(const std::string& name, CpuEvent::Kind kind, const char* field,
              const std::string& filter = "");

  // Nothing is recorded until this is called with true.
  void record(bool on) const { set("tracing_on", on ? "1" : "0"); }
  // Passes on the events from before `horizon`, of all cores, in the order of time.
  void read(Nanos horizon, const std::function<void(const CpuEvent&)>& take);
  std::uint64_t lost_events() const;
  std::vector<unsigned> cpus() const;

 private:
  // A field's place in a record. A size of 0 reads as 0.
  struct Field {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  struct Format {
    CpuEvent::Kind kind{};
    Field value, pipe, urb, thread, name;
  };

  void set(const std::string& name, const std::string& value) const;
  Fd open(const std::string& name, int flags) const;
  void decode_page(unsigned cpu);

  std::string name_ = undo::unique_journal("trace");
  undo::Journal journal_;  // before the files, which must be closed for the instance to go
  std::string path_;
  host::SystemFiles instance_;
  std::unique_ptr<tep_handle, void (*)(tep_handle*)> parser_;
  std::unique_ptr<kbuffer, void (*)(kbuffer*)> reader_;
  std::map<std::uint64_t, Format> formats_;  // by the kernel's id
  std::map<unsigned, Fd> pipes_;             // by core
  Fd stop_on_close_;  // so that even SIGKILL ends the tracing and frees its buffers
  std::vector<std::uint8_t> page_;
  std::vector<CpuEvent> held_;  // read, and not yet passed on
};

}  // namespace usbeth::trace
