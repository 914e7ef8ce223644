// Received frames to a capture file, straight from the URBs. The chips give frames no timestamp, so
// those of one URB share the moment at which it was handled.
#pragma once

#include <optional>

#include "capture/file_format.hpp"
#include "capture/filter.hpp"
#include "capture/spool.hpp"
#include "usbeth/port.hpp"

namespace usbeth::capture {

struct Options {
  Format format = Format::pcap;
  std::size_t snap_length = 65535;
  std::optional<std::uint64_t> count;  // of frames that pass the filter; later ones are ignored
  std::vector<unsigned> writer_cpus;
};

class Recorder : public Port {
 public:
  Recorder(Fd output, Filter filter, const Options& options);

  void write(std::span<const RxFrame> frames) override;

  // Hands the frames so far to the writer, so that a reader of the file sees them.
  void publish() { spool_.next_block(); }
  bool complete() const { return passed_ == limit_; }
  // The errno that ended the writing, or 0.
  int output_error() const { return spool_.progress().error; }
  Totals totals(const AdapterLosses& losses) const;
  // Writes out the rest, and ends the file. The totals then account for every frame.
  Totals finish(const AdapterLosses& losses, const Spool::Patience& patience);

 private:
  void add_plain(Bytes bytes);

  Filter filter_;
  Options options_;
  Spool spool_;
  std::uint64_t limit_;
  std::uint64_t passed_ = 0;
  std::uint64_t filtered_out_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace usbeth::capture
