// Fills one bulk-OUT transfer from the send queue, within a chip's TxRules. It decides, record by
// record, what the chip does and what software does: checksums, and cutting super-frames.
//
// Where a chip avoids lengths that are a multiple of the USB packet size, the last records of such
// a transfer are left out, and open the next one.
#pragma once

#include <vector>

#include "datapath/options.hpp"
#include "net/send_queue.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

struct TxLoad {
  std::size_t length = 0;  // of the transfer
  std::size_t records = 0;
  std::size_t frames = 0;
  std::size_t bytes = 0;
};

class TxPacker {
 public:
  TxPacker(const Chip& chip, const Options& options, net::SendQueue& queue,
           std::uint64_t& too_long);

  void set_offloads(const Options& options);
  void set_mtu(unsigned mtu);
  // A transfer stops growing at this size, but always takes one frame.
  void set_transfer_size(std::size_t size);

  bool has_frames() const { return !records_.empty() || queue_.frames() != 0; }
  bool can_fill_a_transfer() const;
  // What lies in `buffer` beyond the returned length must stay as it is until the next call.
  TxLoad pack(MutableBytes buffer, TimePoint now);
  // Drops the records that wait for the next transfer, and returns the number of frames.
  std::size_t discard();

 private:
  struct Record {
    MutableBytes place;  // with the header
    std::size_t frames;
    std::size_t bytes;
    bool ends_transfer;
  };

  std::size_t next_start() const { return round_up(load_.length, rules_.alignment); }
  std::size_t room() const;
  std::size_t segments_for_chip(const net::Outbound& packet) const;
  bool add_slices(const net::Outbound& packet);
  void add(const net::Outbound& packet, std::size_t segments);
  void count(const Record& record);
  void end_off_a_packet_boundary();

  const Chip& chip_;
  TxRules rules_;
  net::SendQueue& queue_;
  std::uint64_t& too_long_;
  std::size_t frame_limit_ = 0;
  std::size_t transfer_limit_ = 0;
  std::size_t longest_frame_ = 0;
  MutableBytes buffer_;
  TxLoad load_;
  std::vector<Record> records_;
};

}  // namespace usbeth::datapath
