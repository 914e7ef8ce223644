#include "capture/recorder.hpp"

#include <algorithm>

namespace usbeth::capture {
namespace {

Timestamp wall_clock() {
  return std::chrono::duration_cast<Timestamp>(std::chrono::system_clock::now().time_since_epoch());
}

}  // namespace

Recorder::Recorder(Fd output, Filter filter, const Options& options)
    : filter_(std::move(filter)),
      options_(options),
      spool_(std::move(output), options.writer_cpus),
      limit_(options.count.value_or(UINT64_MAX)) {
  add_plain(file_header(options.format, options.snap_length));
}

void Recorder::add_plain(Bytes bytes) {
  if (!bytes.empty()) std::ranges::copy(bytes, spool_.add(bytes.size(), 0).begin());
  spool_.next_block();
}

void Recorder::write(std::span<const RxFrame> frames) {
  const Timestamp time = wall_clock();
  const Format format = options_.format;
  for (const RxFrame& frame : frames) {
    if (complete()) return;
    if (!filter_.accepts(frame.bytes)) {
      ++filtered_out_;
      continue;
    }
    ++passed_;
    const Bytes kept = frame.bytes.first(std::min(frame.bytes.size(), options_.snap_length));
    const MutableBytes record = spool_.add(record_length(format, kept.size()), 1);
    if (record.empty()) {
      ++refused_;
    } else {
      write_record(record, format, time, kept, frame.bytes.size());
    }
  }
}

Totals Recorder::totals(const AdapterLosses& losses) const {
  const Spool::Progress progress = spool_.progress();
  return {.received = passed_ + filtered_out_,
          .filtered_out = filtered_out_,
          .written = progress.frames_written,
          .output_drops = refused_ + progress.frames_lost,
          .adapter = losses};
}

Totals Recorder::finish(const AdapterLosses& losses, const Spool::Patience& patience) {
  spool_.drain(patience);
  const Totals all = totals(losses);
  add_plain(file_trailer(options_.format, wall_clock(), all));
  spool_.drain(patience);
  return all;
}

}  // namespace usbeth::capture
