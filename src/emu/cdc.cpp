#include "emu/cdc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "emu/packet.hpp"

namespace usbeth::emu {
namespace {

class CdcEcm : public DataFunction {
 public:
  CdcEcm(Core& core, CdcLimits limits) : core_(core), limits_(limits) {}

  MacSettings settings() const override {
    return {.address = address_,
            .accept_own = true,
            .accept_broadcast = true,
            .accept_multicast = ~std::uint64_t{0},
            .max_rx_frame = segment_,
            .max_tx_frame = segment_ + tag_size,
            .sends_pause = core_.phy.link().pause,
            .obeys_pause = core_.phy.link().pause};
  }

  Bytes link_report() override {
    connection_notice_[2] = core_.phy.link().up() ? 1 : 0;
    return connection_notice_;
  }

  void pack(Bytes frame, Aggregate& aggregate) override {
    copy_bytes(frame, aggregate.extend(frame.size()));
  }

  void finish(Aggregate& /*aggregate*/) override {}

  void unpack(Bytes transfer, TxEngine& engine) override {
    if (transfer.size() >= ethernet_header_size) {
      ++core_.reporter.counters.tx_records;
      engine.send(transfer, {});
    } else if (!transfer.empty()) {
      engine.reject(ViolationKind::bad_record, fmt::format("a frame of {} bytes", transfer.size()));
    }
  }

 protected:
  Core& core_;
  const CdcLimits limits_;
  MacAddress address_ = core_.traits.mac;
  std::size_t segment_ = limits_.segment;

 private:
  std::array<std::uint8_t, 8> connection_notice_{0xa1};
};

// An NCM transfer is a block with 16-bit offsets: a header, frames, and a chain of tables that
// point to them. The parameters are assumed.
namespace ncm {

constexpr std::size_t min_block = 2048;
constexpr std::size_t alignment = 4;
constexpr std::chrono::microseconds timer{63};  // as in the vendor configuration at gigabit

constexpr std::uint32_t header_signature = 0x484d434e;  // "NCMH"
constexpr std::uint32_t table_signature = 0x304d434e;   // "NCM0"
constexpr std::size_t header_size = 12;
constexpr std::size_t table_header_size = 8;

constexpr Setup get_parameters{0xa1, 0x80};
constexpr Setup get_address{0xa1, 0x81};
constexpr Setup set_address{0x21, 0x82};
constexpr Setup get_input_size{0xa1, 0x85};
constexpr Setup set_input_size{0x21, 0x86};
constexpr Setup get_segment{0xa1, 0x87};
constexpr Setup set_segment{0x21, 0x88};

}  // namespace ncm

// NCM is ECM with another framing.
class CdcNcm : public CdcEcm {
 public:
  using CdcEcm::CdcEcm;

  MacSettings settings() const override {
    MacSettings settings = CdcEcm::settings();
    settings.aggregate_size = settings.aggregate_limit = input_size_;
    settings.aggregate_timer = ncm::timer;
    return settings;
  }

  // The speed once for each link, and otherwise whether there is one.
  Bytes link_report() override {
    const unsigned speed = core_.phy.link().speed;
    if (std::exchange(announced_speed_, speed) == speed || speed == 0) return CdcEcm::link_report();
    store_le32(speed_notice_, 8, std::uint64_t{speed} * 1'000'000);
    store_le32(speed_notice_, 12, std::uint64_t{speed} * 1'000'000);
    return speed_notice_;
  }

  std::optional<std::size_t> class_request(Setup setup, MutableBytes data) override {
    std::array<std::uint8_t, 28> answer{};
    std::size_t size = 4;
    if (setup == ncm::get_parameters) {
      store_le16(answer, 0, size = answer.size());
      store_le16(answer, 2, 1);  // 16-bit blocks only
      for (const std::size_t direction : {4U, 16U}) {
        store_le32(answer, direction, limits_.block);
        store_le16(answer, direction + 4, ncm::alignment);
        store_le16(answer, direction + 8, ncm::alignment);
      }
      input_size_ = limits_.block;  // a new driver begins with this request
      segment_ = limits_.segment;
      address_ = core_.traits.mac;
      announced_speed_ = 0;
    } else if (setup == ncm::get_input_size) {
      store_le32(answer, 0, input_size_);
    } else if (setup == ncm::set_input_size && (data.size() == 4 || data.size() == 8)) {
      const std::size_t wanted = load_le32(data, 0);
      if (wanted < ncm::min_block || wanted > limits_.block) return std::nullopt;
      input_size_ = wanted;
      return data.size();
    } else if (setup == ncm::get_address) {
      size = address_.size();
      copy_bytes(address_, answer);
    } else if (setup == ncm::set_address && data.size() == address_.size()) {
      copy_bytes(data, address_);
      return data.size();
    } else if (setup == ncm::get_segment) {
      size = 2;
      store_le16(answer, 0, segment_);
    } else if (setup == ncm::set_segment && data.size() == 2 &&
               load_le16(data, 0) <= limits_.segment) {
      segment_ = load_le16(data, 0);
      return data.size();
    } else {
      return std::nullopt;
    }
    size = std::min(size, data.size());
    copy_bytes(Bytes(answer).first(size), data);
    return size;
  }

  void pack(Bytes frame, Aggregate& aggregate) override {
    if (aggregate.frames == 0) aggregate.extend(ncm::header_size);
    aggregate.descriptors.push_back(
        static_cast<std::uint32_t>(frame.size() << 16 | aggregate.bytes().size()));
    const MutableBytes slot = aggregate.extend(round_up(frame.size(), ncm::alignment));
    std::ranges::fill(copy_bytes(frame, slot), Aggregate::filler);
  }

  void finish(Aggregate& aggregate) override {
    const std::size_t table = aggregate.bytes().size();
    aggregate.descriptors.push_back(0);
    const MutableBytes start = aggregate.extend(ncm::table_header_size);
    store_le32(start, 0, ncm::table_signature);
    store_le32(start, 4, ncm::table_header_size + 4 * aggregate.descriptors.size());
    for (const std::uint32_t entry : aggregate.descriptors) {
      store_le32(aggregate.extend(4), 0, entry);
    }
    const MutableBytes block = aggregate.bytes();
    store_le32(block, 0, ncm::header_signature);
    store_le16(block, 4, ncm::header_size);
    store_le16(block, 6, sequence_++);
    store_le16(block, 8, block.size());
    store_le16(block, 10, table);
  }

  void unpack(Bytes transfer, TxEngine& engine) override {
    if (transfer.size() > limits_.block) {
      engine.report(
          ViolationKind::transfer_too_long,
          fmt::format("an NCM block of {} bytes; the limit is {}", transfer.size(), limits_.block));
    }
    if (!transfer.empty() && !unpack_block(transfer, engine)) {
      engine.reject(ViolationKind::bad_record,
                    fmt::format("a malformed NCM block of {} bytes", transfer.size()));
    }
  }

 private:
  bool unpack_block(Bytes transfer, TxEngine& engine) {
    if (transfer.size() < ncm::header_size || load_le32(transfer, 0) != ncm::header_signature ||
        load_le16(transfer, 8) > transfer.size()) {
      return false;
    }
    std::size_t previous = 0;  // tables must ascend, or they could form a ring
    for (std::size_t at = load_le16(transfer, 10); at != 0; at = load_le16(transfer, at + 6)) {
      if (at <= std::exchange(previous, at) || at + ncm::table_header_size > transfer.size() ||
          load_le32(transfer, at) != ncm::table_signature ||
          at + load_le16(transfer, at + 4) > transfer.size() ||
          !send_frames(transfer, transfer.subspan(at, load_le16(transfer, at + 4)), engine)) {
        return false;
      }
    }
    return true;
  }

  bool send_frames(Bytes transfer, Bytes table, TxEngine& engine) {
    for (std::size_t at = ncm::table_header_size; at + 4 <= table.size(); at += 4) {
      const std::size_t start = load_le16(table, at);
      const std::size_t size = load_le16(table, at + 2);
      if (start == 0 || size == 0) return true;
      if (start + size > transfer.size()) break;
      CdcEcm::unpack(transfer.subspan(start, size), engine);
    }
    return false;
  }

  std::size_t input_size_ = limits_.block;
  std::uint16_t sequence_ = 0;
  unsigned announced_speed_ = 0;
  std::array<std::uint8_t, 16> speed_notice_{0xa1, 0x2a, 0, 0, 0, 0, 8};
};

}  // namespace

std::unique_ptr<DataFunction> make_cdc_ecm(Core& core, CdcLimits limits) {
  return std::make_unique<CdcEcm>(core, limits);
}

std::unique_ptr<DataFunction> make_cdc_ncm(Core& core, CdcLimits limits) {
  return std::make_unique<CdcNcm>(core, limits);
}

}  // namespace usbeth::emu
