#include <algorithm>
#include <cstring>

#include "../support/memory_far_end.hpp"
#include "ax88179/framing.hpp"
#include "ax88179/native.hpp"
#include "drivers/families.hpp"
#include "emu/device.hpp"
#include "net/coalescer.hpp"
#include "net/tx_source.hpp"
#include "r8152/framing.hpp"
#include "selftest/frames.hpp"
#include "targets.hpp"

namespace usbeth::fuzz {
namespace {

using packets::Frame;

std::vector<packets::Spec> each_kind_of_packet() {
  std::vector<packets::Spec> specs;
  specs.reserve(16);
  for (unsigned kind = 0; kind < 16; ++kind) {
    specs.push_back({.ipv6 = (kind & 1) != 0,
                     .udp = (kind & 2) != 0,
                     .tagged = (kind & 4) != 0,
                     .extension_header = (kind & 8) != 0,
                     .payload = 90});
  }
  return specs;
}

// Both with the checksums marked good, so that changed frames still merge.
Frame realtek_transfer(const std::vector<Frame>& frames) {
  Frame transfer;
  for (const Frame& frame : frames) {
    const std::size_t at = transfer.size();
    transfer.resize(round_up(at + 24 + frame.size() + 4, 8));
    store_le32(transfer, at, frame.size() + 4);
    store_le32(transfer, at + 4, 0x00480000);
    std::ranges::copy(frame, &transfer[at + 24]);
  }
  return transfer;
}

Frame asix_transfer(const std::vector<Frame>& frames) {
  Frame transfer;
  Frame table(4 * frames.size() + 4);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    transfer.insert(transfer.end(), {0xee, 0xee});
    transfer.insert(transfer.end(), frames[i].begin(), frames[i].end());
    transfer.resize(round_up(transfer.size(), 8));
    store_le32(table, 4 * i, (frames[i].size() + 2) << 16 | 0x10);
  }
  store_le32(table, table.size() - 4, transfer.size() << 16 | frames.size());
  transfer.insert(transfer.end(), table.begin(), table.end());
  return transfer;
}

class SilentPipe final : public ControlPipe {
 public:
  const UsbDeviceInfo& device() const override { return device_; }
  void read(ControlRequest /*request*/, MutableBytes /*data*/) override {}
  void write(ControlRequest /*request*/, Bytes /*data*/) override {}
  void pause(Duration /*time*/) override {}

 private:
  UsbDeviceInfo device_;
};

class DirectPipe final : public ControlPipe {
 public:
  DirectPipe(emu::Device& device, TimePoint& now) : device_(device), now_(now) {}
  const UsbDeviceInfo& device() const override { return device_.info(); }
  void read(ControlRequest request, MutableBytes data) override {
    device_.control(now_, {0xc0, request.request, request.value, request.index}, data);
  }
  void write(ControlRequest request, Bytes data) override {
    Frame copy(data.begin(), data.end());
    device_.control(now_, {0x40, request.request, request.value, request.index}, copy);
  }
  void pause(Duration time) override { device_.advance(now_ += time); }

 private:
  emu::Device& device_;
  TimePoint& now_;
};

}  // namespace

void receive(Bytes input) {
  static net::Coalescer coalescer;
  coalescer.set_vouching(true);
  std::vector<RxFrame> frames;
  drivers::r8152::split(input, frames);
  drivers::ax88179::FcsDetector fcs;
  drivers::ax88179::split(input, fcs, frames);
  drivers::ax88179::native::split(input, fcs, frames);

  frames.resize(std::min(frames.size(), coalescer.room()));
  std::size_t bytes = 0;
  for (const RxFrame& frame : frames) {
    require(frame.bytes.size() >= net::ethernet_header && frame.bytes.data() >= input.data() &&
            &frame.bytes.back() <= &input.back());
    bytes += frame.bytes.size();
  }
  coalescer.add(frames, true);
  // Cutting each packet up again must give as many frames, of as many bytes.
  std::size_t count = 0;
  for (const net::Delivery& delivery : coalescer.finish()) {
    Frame packet;
    for (const Bytes piece : delivery.pieces)
      packet.insert(packet.end(), piece.begin(), piece.end());
    net::VirtioHeader header;
    std::memcpy(&header, packet.data(), sizeof header);
    const auto outbound =
        net::Outbound::inspect(header, MutableBytes(packet).subspan(sizeof header));
    if (!outbound) std::abort();
    require(outbound->segments_left() == delivery.frames);
    count += delivery.frames;
    bytes -= outbound->wire_bytes(delivery.frames);
  }
  require(count == frames.size() && bytes == 0);
}

Seeds receive_seeds() {
  Seeds seeds;
  for (const auto& spec : each_kind_of_packet()) {
    const auto frames = packets::segments_of(spec, 30);
    seeds.insert(seeds.end(), {realtek_transfer(frames), asix_transfer(frames)});
  }
  return seeds;
}

void send(Bytes input) {
  static net::SendQueue queue(1);
  const Bytes frame = input.subspan(std::min(input.size(), sizeof(net::VirtioHeader)));
  selftest::has_right_checksums(frame);
  if (frame.size() >= net::tcp::size) selftest::find_tcp_option(frame, 5);
  for (const ChipFamily& family : drivers::families()) {
    SilentPipe pipe;
    const auto chip = family.make(pipe, {});
    const auto packer = chip->make_packer();
    Frame buffer(chip->traits().tx_urb_size);
    const net::TxLimits limits{.bytes = buffer.size(), .frames = 64, .longest_frame = 1522};
    net::TxSource source(queue, limits, {});
    const std::uint64_t too_long = queue.losses().too_long;

    Frame packet(input.begin(), input.end());
    for (int copies = 0; copies < 2; ++copies) queue.admit(packet, {});
    std::size_t waiting = queue.frames();
    while (queue.frames() + packer->held_frames() != 0) {
      const TxLoad load = packer->pack(source, buffer);
      require(load.length <= buffer.size());
      waiting -= load.frames;
    }
    require(waiting == queue.losses().too_long - too_long);
  }
}

Seeds send_seeds() {
  Seeds seeds;
  for (const auto& spec : each_kind_of_packet()) {
    seeds.insert(seeds.end(), {packets::tap_packet(spec), packets::tap_packet(spec, 30)});
  }
  return seeds;
}

// Two bytes of length and then a step, again and again. A step of up to 14 bytes is a setup
// packet and its data; a longer one goes both to bulk OUT and, as a frame, to the cable.
void emulator(Bytes input) {
  for (const ChipFamily& family : drivers::families()) {
    emu::MemoryFarEnd far_end;
    TimePoint now;
    emu::Device device({.chip = std::string(family.name)}, far_end,
                       {.completed = [](const emu::Completion& /*done*/) {}}, now);
    DirectPipe pipe(device, now);
    // The real driver brings it up, or every frame would be refused unread.
    device.set_configuration(now, 1);
    const auto chip = family.make(pipe, {});
    chip->start();
    chip->configure({.address = {2, 0, 0, 0, 0, 2}});
    pipe.pause(std::chrono::seconds(1));
    chip->link_up(chip->read_link());

    std::uint64_t id = 0;
    for (Bytes rest = input; rest.size() >= 2;) {
      const Bytes step =
          rest.subspan(2, std::min<std::size_t>(load_le16(rest, 0), rest.size() - 2));
      rest = rest.subspan(2 + step.size());
      if (step.size() > 14) {
        device.submit_out(++id, chip->traits().tx_endpoint, step);
        device.submit_in(++id, chip->traits().rx_endpoint, chip->traits().rx_urb_size);
        far_end.push(step);
      } else if (step.size() >= 6) {
        Frame data(step.begin() + 6, step.end());
        device.control(now, {step[0], step[1], load_le16(step, 2), load_le16(step, 4)}, data);
      }
      pipe.pause(std::chrono::milliseconds(1));
    }
  }
}

Seeds emulator_seeds() {
  Seeds seeds{packets::from_hex("0800 4001 0b00 0200 0000"),
              packets::from_hex("0a00 c005 10e6 0001 00000000")};
  for (const auto& spec : each_kind_of_packet()) {
    const Frame frame = packets::frame_of(spec);
    for (const std::uint32_t flags : {0x00000000U, 0xc0000000U}) {
      Frame seed(10);
      store_le16(seed, 0, frame.size() + 8);
      store_le32(seed, 2, frame.size() | flags);
      seed.insert(seed.end(), frame.begin(), frame.end());
      seeds.push_back(seed);
    }
  }
  return seeds;
}

}  // namespace usbeth::fuzz
