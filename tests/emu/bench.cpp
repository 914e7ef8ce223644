#include "bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace usbeth::emu::test {

// Such as "pla 0xe813/8 = 0x10".
static std::string describe(const RegisterWrite& write) {
  if (write.width == 0) return fmt::format("{} {:#06x}", write.space, write.address);
  return fmt::format("{} {:#06x}/{} = {:#0{}x}", write.space, write.address, write.width * 8,
                     write.value, write.width * 2 + 2);
}

Bench::Bench(const Options& options)
    : is_asix(options.chip == "ax88179"),
      device(options, far_end,
             {.completed =
                  [this](const Completion& done) {
                    finished.push_back(
                        {done.id, done.status, {done.data.begin(), done.data.end()}, now});
                  },
              .wrote = [this](const RegisterWrite& write) { writes.push_back(describe(write)); }},
             now) {}

void Bench::run_for(Duration time) {
  const TimePoint end = now + time;
  for (;;) {
    device.advance(now);
    const auto next = device.next_deadline();
    if (now == end && (!next || *next > end)) return;
    now = std::clamp(next.value_or(end), now, end);
  }
}

Frame Bench::read(Setup setup, std::size_t size) {
  Frame data(size);
  data.resize(device.control(now, setup, data).length);
  return data;
}

UsbStatus Bench::write(Setup setup, Frame data) { return device.control(now, setup, data).status; }

void Bench::mac(std::uint16_t address, const Frame& data) {
  write({0x40, 1, address, static_cast<std::uint16_t>(data.size())}, data);
}

Frame Bench::mac(std::uint16_t address, std::uint16_t size) {
  return read({0xc0, 1, address, size}, size);
}

void Bench::realtek(std::uint16_t space, std::uint16_t address, std::size_t size,
                    std::uint32_t value) {
  const unsigned lane = address % 4U;
  const unsigned enables = (((1U << size) - 1) << lane) * 0x11;
  write({0x40, 5, static_cast<std::uint16_t>(address - lane),
         static_cast<std::uint16_t>(space | enables)},
        slice(words(value << 8 * lane, 0), 0, 4));
}

void Bench::pla(std::uint16_t address, std::size_t size, std::uint32_t value) {
  realtek(0x100, address, size, value);
}

void Bench::usb(std::uint16_t address, std::size_t size, std::uint32_t value) {
  realtek(0, address, size, value);
}

std::uint32_t Bench::pla(std::uint16_t address, std::size_t size) {
  return realtek(0x100, address, size);
}

std::uint32_t Bench::usb(std::uint16_t address, std::size_t size) {
  return realtek(0, address, size);
}

std::uint32_t Bench::realtek(std::uint16_t space, std::uint16_t address, std::size_t size) {
  const Frame word = read({0xc0, 5, static_cast<std::uint16_t>(address & ~3), space}, 4);
  return load_le32(join({slice(word, address % 4U, size), Frame(4)}), 0);
}

void Bench::phy(std::uint16_t address, std::uint16_t value) {
  pla(0xe86c, 2, address & 0xf000U);
  pla(0xb000 | (address & 0xfff), 2, value);
}

std::uint16_t Bench::phy(std::uint16_t address) {
  pla(0xe86c, 2, address & 0xf000U);
  return static_cast<std::uint16_t>(pla(0xb000 | (address & 0xfff), 2));
}

void Bench::reset_mac() {
  if (is_rtl8156a()) {
    const std::uint32_t control = usb(0xd406, 2);
    pla(0xe813, 1, pla(0xe813, 1) & 0x08), usb(0xd4b0, 1, 2), usb(0xd406, 2, control | 8);
    pla(0xe813, 1, 0), usb(0xd4b0, 1, 3), usb(0xd406, 2, control);
  } else {
    pla(0xe813, 1, 0x10), pla(0xe813, 1), pla(0xe813, 1);
  }
}

void Bench::mii(std::uint16_t number, std::uint16_t value) {
  if (!is_asix) return phy(static_cast<std::uint16_t>(0xa400 + 2 * number), value);
  write({0x40, 2, 3, number}, slice(words(value, 0), 0, 2));
}

std::uint16_t Bench::mii(std::uint16_t number) {
  if (!is_asix) return phy(static_cast<std::uint16_t>(0xa400 + 2 * number));
  return load_le16(read({0xc0, 2, 3, number}, 2), 0);
}

std::vector<Step> Bench::asix_steps() {
  return {
      {"PHYPWR", [this] { mac(0x26, hex("2000")), run_for(200ms); }},
      {"clocks", [this] { mac(0x33, hex("03")); }},
      {"node ID", [this] { mac(0x10, Frame(host_mac.begin(), host_mac.end())); }},
      {"RXCTL", [this] { mac(0x0b, hex("8802")); }},
      {"bulk-IN queue", [this] { mac(0x2e, hex("07 4f00 12 ff")); }},
      {"MEDIUM",
       [this] {
         run_for(1s);
         const unsigned speed = device.link_speed();
         mac(0x22, hex(speed == 100 ? "3203" : speed == 10 ? "3201" : "3b01"));
       }},
  };
}

std::vector<Step> Bench::realtek_steps() {
  const auto in_usb = [this](std::uint16_t address, std::size_t size, std::uint32_t value) {
    return [=, this] { usb(address, size, value); };
  };
  const auto in_pla = [this](std::uint16_t address, std::size_t size, std::uint32_t value) {
    return [=, this] { pla(address, size, value); };
  };
  return {
      {"0xd490", in_usb(0xd490, 4, 0)},
      {"six bytes", in_usb(0xd494, 2, 0)},
      {"autoload", [this] { pla(0xe004, 2), pla(0xe004, 2); }},
      {"settle", [this] { phy(0xa420); }},
      {"0xb460", in_usb(0xb460, 2, 0)},
      {"0xb464", in_usb(0xb464, 1, 0)},
      {"0xb466", in_usb(0xb466, 1, 1)},
      {"0xe43c", in_usb(0xe43c, 2, 0)},
      {"0xdd92", in_pla(0xdd92, 2, 0)},
      {"0xd41a", in_usb(0xd41a, 1, 0x3e)},
      {"0xd824", in_usb(0xd824, 2, 0xa100)},
      {"0xcbf8", in_usb(0xcbf8, 2, 1)},
      {"0xd80a", in_usb(0xd80a, 2, 0)},
      {"0xd406", in_usb(0xd406, 2, 0)},
      {"negotiation", [this] { mii(4, 0x0de1), mii(0, 0x9200); }},
      {"station address",
       [this] {
         pla(0xe81c, 1, 0xc0), pla(0xc000, 4, 2), pla(0xc004, 2, 0x0100), pla(0xe81c, 1, 0);
       }},
      {"close the receive gate", in_pla(0xe85a, 2, 0x08)},
      {"out-of-band", in_pla(0xe84f, 1, 0)},
      {"FIFO back", in_pla(0xe8de, 2, 0)},
      {"buffer list", [this] { pla(0xe8de, 2, pla(0xe8de, 2) | 0x8000); }},
      {"wait for it", [this] { pla(0xe84f, 1), pla(0xe84f, 1); }},
      {"automatic FIFO", in_pla(0xe610, 2, 0x80)},
      {"reset the MAC", [this] { reset_mac(); }},
      {"0xc0a0", in_pla(0xc0a0, 4, 0x00080002)},
      {"0xc0a4", in_pla(0xc0a4, 2, 0x00a0)},
      {"0xc0a8", in_pla(0xc0a8, 2, 0x0110)},
      {"0xe618", in_pla(0xe618, 4, 0x01000008)},
      {"receive timer", in_usb(0xd42c, 2, 0x2981)},
      {"early size", in_usb(0xd42e, 2, 0x1e7b)},
      {"restart the filter", [this] { pla(0xc0b4, 2, 0), pla(0xc0b4, 2, 1); }},
      {"enable the", in_pla(0xe813, 1, 0x0c)},
      {"open the receive gate", in_pla(0xe85a, 2, 0)},
      {"filter bits", in_pla(0xc010, 4, 0xa)},
  };
}

std::vector<Step> Bench::rtl8156_steps() {
  std::vector<Step> all;
  const auto add = [&](std::uint16_t space, std::uint16_t address, std::size_t size,
                       std::uint32_t value) {
    all.push_back(
        {fmt::format("{:#06x}", address), [=, this] { realtek(space, address, size, value); }});
  };
  const auto in_usb = std::bind_front(add, std::uint16_t{0});
  const auto in_pla = std::bind_front(add, std::uint16_t{0x100});
  const auto like_rtl8153 = [&, known = realtek_steps()](std::initializer_list<const char*> names) {
    for (const char* name : names) all.push_back(*std::ranges::find(known, name, &Step::named));
  };
  in_usb(0xd26b, 1, 0), in_usb(0xd32a, 2, 0), in_usb(0xcfee, 2, 0x20), in_usb(0xcfd8, 2, 0);
  like_rtl8153({"autoload", "settle", "0xd80a", "0xd406", "station address"});
  in_usb(0xb460, 2, is_rtl8156a() ? 0 : 8), in_usb(0xcbfc, 2, 0x0fff), in_usb(0xd4da, 2, 500);
  in_usb(0xcfff, 1, 0), in_pla(0xe0cc, 2, 0), in_pla(0xd398, 2, 1);
  if (is_rtl8156a()) {
    in_usb(0xd4b4, 1, 2);
  } else {
    in_pla(0xc011, 1, 0), in_pla(0xe854, 2, 1), in_usb(0xd340, 2, 0x804b);
    in_usb(0xd334, 2, 0x100), in_usb(0xd4e8, 2, 2);
  }
  all.push_back({"negotiation", [this] {
                   if (device.state().silicon != "rtl8153d") phy(0xa5d4, 0x80);
                   mii(4, 0x0de1), mii(0, 0x9200);
                 }});
  like_rtl8153({"close the receive gate", "reset the MAC", "out-of-band", "FIFO back"});
  all.push_back({"both USB buffers", [this] { usb(0xd4b0, 1, 0), usb(0xd4b0, 1, 3); }});
  in_pla(0xc0bc, 1, 0xff), in_pla(0xe428, 2, 0x10), in_pla(0xd2e8, 2, 0), in_pla(0xd2cc, 4, 0);
  in_pla(0xc012, 2, 0), in_pla(0xc016, 2, 1522), in_pla(0xe615, 1, 0xc0), in_pla(0xc0a6, 2, 512);
  in_pla(0xc0aa, 2, 1024), in_pla(0xe618, 2, 8), in_pla(0xe61a, 2, 128), in_pla(0xc0a2, 2, 8);
  in_usb(0xd40c, 4, 0x00600400), in_usb(0xd42c, 2, 80), in_usb(0xd432, 2, 1875),
      in_usb(0xd42e, 2, 3901);
  like_rtl8153({"restart the filter"});
  all.push_back({"enable the", [this] { pla(0xe813, 1, 0x0c), usb(0xd437, 1, 3); }});
  like_rtl8153({"open the receive gate"});
  all.push_back({"filter bits", [this] { pla(0xc010, 1, 0xa); }});
  return all;
}

std::vector<Step> Bench::steps() {
  if (is_asix) return asix_steps();
  const std::string_view silicon = device.state().silicon;
  return silicon.starts_with("rtl8156") || silicon == "rtl8153d" ? rtl8156_steps()
                                                                 : realtek_steps();
}

void Bench::bring_up(std::size_t skipped) {
  device.set_configuration(now, 1);
  std::size_t number = 0;
  for (const Step& step : steps()) {
    if (number++ != skipped) step.take();
  }
  run_for(1s);
}

std::uint64_t Bench::queue_in(std::size_t length) {
  device.submit_in(++last_id_, bulk_in, length);
  return last_id_;
}

std::uint64_t Bench::queue_out(const Frame& transfer) {
  device.submit_out(++last_id_, bulk_out, outgoing_.emplace_back(transfer));
  return last_id_;
}

Frame Bench::record(const Frame& frame) const {
  return join(
      {words(static_cast<std::uint32_t>(frame.size()) | (is_asix ? 0 : 0xc0000000), 0), frame});
}

Frames Bench::transmit(const Frame& transfer) {
  queue_out(transfer);
  run_for(100ms);
  return far_end.take();
}

Frames Bench::receive(const Frames& frames, std::size_t length) {
  finished.clear();
  for (std::size_t i = 0; i <= frames.size(); ++i) queue_in(length);
  for (const Frame& frame : frames) far_end.push(frame);
  run_for(100ms);
  Frames transfers;
  for (const Finished& done : finished) transfers.push_back(done.data);
  device.cancel_endpoint(bulk_in);
  return transfers;
}

Frames Bench::frames_in(const Frame& transfer) const {
  Frames frames;
  std::size_t at = 0;
  if (is_asix) {
    const std::size_t descriptors = load_le16(transfer, transfer.size() - 2);
    for (std::size_t i = 0; i < load_le16(transfer, transfer.size() - 4); ++i) {
      const std::size_t length = load_le16(transfer, descriptors + 4 * i + 2) & 0x1fffU;
      frames.push_back(slice(transfer, at + 2, length - 2));
      at += round_up(length, 8);
    }
    if (at != descriptors) throw std::runtime_error("the slots do not end at the descriptors");
    return frames;
  }
  while (at < transfer.size()) {
    const std::size_t length = load_le16(transfer, at) & 0x7fffU;
    frames.push_back(slice(transfer, at + 24, length - 4));
    at += 24 + round_up(length, 8);
  }
  return frames;
}

Kinds Bench::kinds() const {
  Kinds names;
  for (const Violation& violation : device.violations())
    names.emplace_back(name_of(violation.kind));
  return names;
}

}  // namespace usbeth::emu::test
