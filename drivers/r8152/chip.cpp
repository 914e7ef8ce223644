// Settings and link changes of the RTL8153A, B and C.
#include "r8152/family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/mii.hpp"
#include "common/urb_size.hpp"
#include "common/wait.hpp"
#include "r8152/bring_up.hpp"
#include "r8152/framing.hpp"
#include "r8152/registers.hpp"
#include "r8152/tally.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds timer_tick = 8ns;
constexpr std::chrono::nanoseconds longest_timer = 0xffff * timer_tick;
constexpr unsigned frame_overhead = 22;  // header, one tag and FCS

std::size_t urb_size(std::optional<std::size_t> wanted, Option option, UsbSpeed speed) {
  const std::size_t usual = speed == UsbSpeed::super ? 32768 : 16384;
  return choose_urb_size(wanted, {option, 10240, usual, 32768, 65536}, "RTL8153");
}

TxRules tx_rules_for(const UsbDeviceInfo& device) {
  TxRules rules = tx_rules();
  if (is_dell_tb16(device)) {
    rules.one_record = true;
    rules.max_super_frame = 16384 - rules.header_size;
  }
  return rules;
}

ChipOptions checked(const ChipOptions& options) {
  if (options.legacy_mode)
    throw OptionError(Option::legacy_mode, "it is for the AX88179A and B; leave it out");
  if (options.rx_timer && *options.rx_timer > longest_timer) {
    throw OptionError(Option::rx_timer,
                      fmt::format("{} does not suit the RTL8153; give at most {}",
                                  options.rx_timer->count(), longest_timer / 1us));
  }
  return options;
}

class Rtl8153 final : public Chip {
 public:
  Rtl8153(ControlPipe& pipe, const ChipOptions& options)
      : pipe_(pipe),
        registers_(pipe),
        options_(checked(options)),
        traits_{
            .rx_endpoint = 0x81,
            .tx_endpoint = 0x02,
            .link_endpoint = 0x83,
            .link_report_size = 2,
            .rx_urb_size = urb_size(options.rx_urb_size, Option::rx_urb_size, pipe.device().speed),
            .tx_urb_size = urb_size(options.tx_urb_size, Option::tx_urb_size, pipe.device().speed),
            .max_mtu = 9194,
            .tx = tx_rules_for(pipe.device())} {}

  const ChipTraits& traits() const override { return traits_; }

  std::optional<MacAddress> start() override {
    running_ = false;
    version_ = read_version(registers_);
    if (!version_.supported()) {
      throw Error(fmt::format(
          "the chip's version reads {:#06x}, which usbeth cannot drive; replug it", version_.code));
    }
    bring_up(pipe_, registers_, version_, options_);
    tally_ = {};
    if (!found_address_) found_address_ = read_address(STATION_ADDRESS);
    const MacAddress address = read_address(FACTORY_ADDRESS);
    return is_assignable(address) ? std::optional(address) : std::nullopt;
  }

  void configure(const MacSettings& settings) override {
    settings_ = settings;
    write_address(settings.address);
    registers_.write(RX_MAX_FRAME, longest_frame());
    if (version_.code == C1) registers_.write(TX_FIFO_FULL, settings.mtu < 8000 ? 256 : 112);
    if (running_) open_filter();
  }

  // link_down() has left the receiver off.
  void stop() override {
    // A CDC driver has no way to set it.
    if (found_address_) write_address(*found_address_);
    if (options_.link != LinkOptions{} || !options_.flow_control) withdraw_link_options(registers_);
  }

  bool reports_link(Bytes report) const override { return (report[0] & 0x04) != 0; }

  // Not from the PHY: polling that has produced false link drops.
  LinkState read_link() override {
    const std::uint32_t status = registers_.read(LINK_STATUS);
    if ((status & LINK_UP) == 0) {
      if (registers_.has(mii_register(mii::BMCR), mii::BMCR_POWER_DOWN)) {
        throw Error("the PHY has switched itself off");
      }
      return {};
    }
    const unsigned below_gigabit = (status & LINK_100) != 0 ? 100 : 10;
    return {.up = true,
            .mbit = (status & LINK_1000) != 0 ? 1000 : below_gigabit,
            .full_duplex = (status & LINK_FULL_DUPLEX) != 0};
  }

  void link_up(const LinkState& link) override {
    if (!version_.is_a()) registers_.write(RX_EARLY_TIMER, 158);
    write_timer(false);
    // One more record may follow the threshold, and must still fit the host's buffer.
    const std::size_t early =
        traits_.rx_urb_size - longest_frame() - rx_descriptor_size - rx_alignment;
    registers_.write(RX_EARLY_SIZE, static_cast<std::uint32_t>(early / (version_.is_a() ? 4 : 8)));

    const bool slow_half_duplex = link.mbit < 1000 && !link.full_duplex;
    registers_.change(TX_GAP, GAP_BITS, slow_half_duplex ? GAP_HALF_DUPLEX : GAP_USUAL);
    registers_.change(MAC_IDLE, 0x0100, slow_half_duplex ? 0 : 0x0100);

    restart_flow_control_task();
    registers_.clear(FILTER_ENGINE, 0x0001);
    registers_.set(FILTER_ENGINE, 0x0001);
    registers_.set(COMMAND, COMMAND_ENABLE);
    apply_gathering();
    registers_.clear(RX_GATE, GATE_CLOSED);
    open_filter();
    running_ = true;
  }

  void gather_for_stream(bool stream) override {
    if (timer(true) == timer(false)) return;
    write_timer(stream);
    apply_gathering();
  }

  void drain() override {
    running_ = false;
    registers_.clear(RX_FILTER, FILTER_ALL);
    registers_.set(RX_GATE, GATE_CLOSED);
    // A FIFO that cannot drain is no failure: the reset that follows empties it.
    wait_until(pipe_, 100ms, [this] {
      return registers_.has(OOB, OOB_FIFOS_EMPTY) && registers_.has(TX_CONTROL, TX_EMPTY);
    });
  }

  void link_down() override { reset_mac_and_buffers(pipe_, registers_); }

  bool holds_received_frames() override { return !registers_.has(OOB, OOB_RX_EMPTY); }
  bool holds_frames_to_send() override { return !registers_.has(TX_CONTROL, TX_EMPTY); }

  bool add_counters(ChipCounters& totals) override {
    tally_.add_to(totals, registers_);
    return true;
  }

  RxFaults split(Bytes transfer, std::vector<RxFrame>& frames) override {
    return r8152::split(transfer, frames);
  }
  void write_header(MutableBytes record, const TxRecord& kind) const override {
    r8152::write_header(record, kind);
  }

 private:
  MacAddress read_address(Register where) {
    std::array<std::uint8_t, 8> stored{};
    registers_.read_bytes(where, stored);
    MacAddress address{};
    std::copy_n(stored.begin(), address.size(), address.begin());
    return address;
  }

  void write_address(const MacAddress& address) {
    registers_.write(CONFIG_LOCK, UNLOCKED);
    registers_.write_bytes(STATION_ADDRESS, address);
    registers_.write(CONFIG_LOCK, LOCKED);
  }

  // A smaller MTU limits what we send, not what others may.
  unsigned longest_frame() const { return std::max(settings_.mtu, 1500U) + frame_overhead; }

  std::chrono::nanoseconds timer(bool stream) const {
    if (options_.rx_timer) return *options_.rx_timer;
    // Policy: a stream gets the A's High Speed value, which about fills a transfer.
    if (!version_.is_a()) return stream ? 250us : 15us;
    const UsbSpeed speed = pipe_.device().speed;
    if (speed == UsbSpeed::full) return longest_timer;
    return speed == UsbSpeed::super && !stream ? 85us : 250us;
  }

  void write_timer(bool stream) {
    registers_.write(version_.is_a() ? RX_EARLY_TIMER : RX_TIMER_B,
                     static_cast<std::uint32_t>(timer(stream) / timer_tick));
  }

  void apply_gathering() {
    if (!version_.is_a()) registers_.write(RX_APPLY, 0x03);
  }

  // On the B it runs only with a patch, which an earlier driver may have loaded.
  void restart_flow_control_task() {
    if (version_.code != C1 && (version_.code != B2 || !registers_.has(FIRMWARE_TASKS, 0x0002)))
      return;
    registers_.clear(FIRMWARE_TASKS, 0x0002);
    pipe_.pause(2ms);
    registers_.set(FIRMWARE_TASKS, 0x0002);
  }

  void open_filter() {
    std::array<std::uint8_t, 8> every_group{};
    every_group.fill(0xff);
    registers_.write_bytes(MULTICAST_HASH, every_group);
    registers_.change(RX_FILTER, FILTER_ALL,
                      FILTER_OWN_AND_GROUPS | (settings_.promiscuous ? FILTER_PROMISCUOUS : 0));
  }

  ControlPipe& pipe_;
  Registers registers_;
  Tally tally_;
  ChipOptions options_;
  Version version_;
  ChipTraits traits_;
  MacSettings settings_;
  std::optional<MacAddress> found_address_;
  bool running_ = false;
};

}  // namespace

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options) {
  return std::make_unique<Rtl8153>(pipe, options);
}

}  // namespace usbeth::drivers::r8152
