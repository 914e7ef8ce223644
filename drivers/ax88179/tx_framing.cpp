#include "ax88179/framing.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace usbeth::drivers::ax88179 {
namespace {

constexpr std::size_t header_size = 8;
// The checksum engine is on for all frames, and would also "repair" forwarded ones.
constexpr std::uint32_t TX_LEAVE_CHECKSUMS = 1U << 31;  // word 0
constexpr std::uint32_t TX_PADDED = 0x80008000;         // word 1

// ASIX's driver keeps to these. A super-frame ends its transfer.
constexpr std::size_t max_super_frame = 16384 - header_size, last_super_frame_start = 15360;
constexpr std::size_t max_segment_size = 0x3fff;

// The chip cannot tell where a transfer ends if its length is a multiple of the USB packet size.
// The last records of such a transfer are left out, and open the next one.
class AsixPacker final : public Packer {
 public:
  AsixPacker(bool aggregates, std::size_t usb_packet)
      : aggregates_(aggregates), usb_packet_(usb_packet) {
    records_.reserve(1024);
  }

  TxLoad pack(net::TxSource& source, MutableBytes buffer) override {
    TxLoad load = move_held_records(buffer);
    // One byte stays free, as a lone record may need padding.
    const MutableBytes usable = buffer.first(buffer.size() - 1);
    while (records_.empty() || (aggregates_ && records_.back().load.frames == 1)) {
      const net::TxSource::Place place{usable, round_up(load.length, 4), header_size};
      const std::size_t room = net::room_at(place, source.limits().bytes);
      const net::Outbound* packet = source.next(load, room);
      if (packet == nullptr) break;
      const std::size_t segments = segments_for_chip(source, *packet, load, room);
      const TxLoad record = source.take(*packet, segments, true, place, write_header);
      records_.push_back({buffer.first(record.length).subspan(place.start), record});
      load.append(record);
    }
    if (load.records != 0 && load.length % usb_packet_ == 0) load = end_off_a_boundary(buffer);
    records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(load.records));
    return load;
  }

  std::size_t held_frames() const override {
    std::size_t frames = 0;
    for (const Record& record : records_) frames += record.load.frames;
    return frames;
  }

 private:
  struct Record {
    MutableBytes place;  // with the header
    TxLoad load;
  };

  TxLoad move_held_records(MutableBytes buffer) {
    TxLoad load;
    for (Record& record : records_) {
      const std::size_t start = round_up(load.length, 4);
      const MutableBytes place = buffer.subspan(start, record.place.size());
      std::memmove(place.data(), record.place.data(), place.size());
      record.place = place;
      record.load.length = start + place.size();
      load.append(record.load);
    }
    return load;
  }

  std::size_t segments_for_chip(const net::TxSource& source, const net::Outbound& packet,
                                const TxLoad& load, std::size_t room) const {
    const std::size_t fitting = source.segments_within(packet, load, room);
    if (fitting == 1 || packet.layout().ipv6 || packet.segment_size() > max_segment_size) return 1;
    const std::size_t count = std::min(fitting, packet.segments_within(max_super_frame));
    if (!aggregates_) return count;
    // It would end the transfer, so it waits until it can fill it or take all that is left.
    const bool fills = count == fitting && count < packet.segments_left();
    const bool allowed = round_up(load.length, 4) <= last_super_frame_start;
    return allowed && (fills || count == source.frames_waiting()) ? count : 1;
  }

  // The longest run of records that ends elsewhere; failing that, the first record with padding.
  TxLoad end_off_a_boundary(MutableBytes buffer) {
    TxLoad run;
    TxLoad best = records_.front().load;
    for (const Record& record : records_) {
      run.append(record.load);
      if (run.length % usb_packet_ != 0) best = run;
    }
    if (best.length % usb_packet_ != 0) return best;
    // The padding would land on the next record, so move the waiting ones up by a byte.
    std::memmove(buffer.data() + best.length + 1, buffer.data() + best.length,
                 run.length - best.length);
    for (Record& record : records_) record.place = {record.place.data() + 1, record.place.size()};
    best.length = pad_lone_record(buffer, best.length);
    return best;
  }

  bool aggregates_;
  std::size_t usb_packet_;
  std::vector<Record> records_;
};

}  // namespace

std::unique_ptr<Packer> make_packer(const TxFeatures& features, UsbSpeed speed) {
  return std::make_unique<AsixPacker>(features.aggregates, bulk_packet_size(speed));
}

void write_header(MutableBytes record, const net::TxRecord& kind) {
  const std::size_t length = record.size() - header_size;
  store_le32(record, 0, length | (kind.offload == net::TxOffload::none ? TX_LEAVE_CHECKSUMS : 0));
  store_le32(record, 4, kind.offload == net::TxOffload::segment ? kind.segment_size : 0);
}

std::size_t pad_lone_record(MutableBytes buffer, std::size_t length) {
  store_le32(buffer, 4, load_le32(buffer, 4) | TX_PADDED);
  buffer[length] = 0;
  return length + 1;
}

}  // namespace usbeth::drivers::ax88179
