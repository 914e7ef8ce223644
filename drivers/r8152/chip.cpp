// Settings and link changes of the RTL8153 and RTL8156, in all their revisions.
#include "r8152/family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/mii.hpp"
#include "common/rx_timer.hpp"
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

// URBs are made before the chip is asked for its version, so their sizes go by the family.
struct UrbSizes {
  std::string_view family;
  std::size_t receive;
  std::size_t transmit;
};

std::size_t urb_size(std::optional<std::size_t> wanted, Option option, const UrbSizes& sizes,
                     UsbSpeed speed) {
  constexpr std::size_t most = 65536;
  const bool receive = option == Option::rx_urb_size;
  const std::size_t at_super_speed = receive ? sizes.receive : sizes.transmit;
  const std::size_t usual = speed == UsbSpeed::super ? at_super_speed : 16384;
  // Realtek limits the records of a long transmit URB, and not its bytes.
  return choose_urb_size(wanted, {option, 10240, usual, receive ? sizes.receive : most, most},
                         sizes.family);
}

ChipOptions checked(const ChipOptions& options, std::string_view family) {
  if (options.legacy_mode)
    throw OptionError(Option::legacy_mode, "it is for the AX88179A and B; leave it out");
  if (options.rx_timer && *options.rx_timer > longest_timer) {
    throw OptionError(Option::rx_timer,
                      fmt::format("{} does not suit the {}; give at most {}",
                                  options.rx_timer->count(), family, longest_timer / 1us));
  }
  return options;
}

class RealtekChip final : public Chip {
 public:
  RealtekChip(ControlPipe& pipe, const ChipOptions& options, const UrbSizes& sizes)
      : pipe_(pipe),
        registers_(pipe),
        options_(checked(options, sizes.family)),
        traits_{.rx_endpoint = 0x81,
                .tx_endpoint = 0x02,
                .link_endpoint = 0x83,
                .link_report_size = 2,
                .rx_urb_size =
                    urb_size(options.rx_urb_size, Option::rx_urb_size, sizes, pipe.device().speed),
                .tx_urb_size =
                    urb_size(options.tx_urb_size, Option::tx_urb_size, sizes, pipe.device().speed),
                .max_mtu = 9194,
                .tx = {.aggregates = !is_dell_tb16(pipe.device()),
                       .checksums = true,
                       .segments_ipv4 = true,
                       .segments_ipv6 = true}} {}

  const ChipTraits& traits() const override { return traits_; }

  std::optional<MacAddress> start() override {
    running_ = false;
    const Version found = read_version(registers_);
    if (!found.supported()) {
      throw Error(fmt::format(
          "the chip's version reads {:#06x}, which usbeth cannot drive; replug it", found.code));
    }
    if (std::exchange(version_, found).revision != found.revision) as_found_.clear();
    const std::size_t fitting = std::min(traits_.rx_urb_size, traits_.tx_urb_size) - 1024;
    traits_.max_mtu = std::min(revision().max_mtu, static_cast<unsigned>(fitting));
    for (const Register& each : revision().borrowed.subspan(as_found_.size()))
      as_found_.push_back(registers_.read(each));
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
    if (revision().set_mtu != nullptr) revision().set_mtu(registers_, settings.mtu);
    if (running_) open_filter();
  }

  // link_down() has left the receiver off.
  void stop() override {
    // A CDC driver has no way to set it.
    if (found_address_) write_address(*found_address_);
    if (options_.link != LinkOptions{} || !options_.flow_control)
      withdraw_link_options(registers_, version_, pipe_.device().speed);
    for (std::size_t i = 0; i < as_found_.size(); ++i)
      registers_.write(revision().borrowed[i], as_found_[i]);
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
    if (version_.top_mbit == 2500 && (status & LINK_2500) != 0) return {true, 2500, true};
    const unsigned below_gigabit = (status & LINK_100) != 0 ? 100 : 10;
    return {.up = true,
            .mbit = (status & LINK_1000) != 0 ? 1000 : below_gigabit,
            .full_duplex = (status & LINK_FULL_DUPLEX) != 0};
  }

  void link_up(const LinkState& link) override {
    if (const auto step = revision().before_link_up) step(registers_, link, settings_.mtu);
    write_gathering();

    const bool slow_half_duplex = link.mbit < 1000 && !link.full_duplex;
    registers_.change(TX_GAP, GAP_BITS, slow_half_duplex ? GAP_HALF_DUPLEX : GAP_USUAL);
    registers_.change(MAC_IDLE, 0x0100, slow_half_duplex ? 0 : 0x0100);

    restart_flow_control_task();
    registers_.clear(FILTER_ENGINE, 0x0001);
    registers_.set(FILTER_ENGINE, 0x0001);
    registers_.set(COMMAND, COMMAND_ENABLE);
    if (gathering().fixed_at_link_up) registers_.write(RX_APPLY, 0x03);
    registers_.clear(RX_GATE, GATE_CLOSED);
    open_filter();
    running_ = true;
  }

  void set_rx_timer(RxTimer wanted) override {
    if (timer(wanted) != timer(timer_)) write_timer(wanted);
  }

  void drain() override {
    running_ = false;
    if (const auto step = revision().before_link_down) step(registers_);
    registers_.clear(RX_FILTER, FILTER_ALL);
    registers_.set(RX_GATE, GATE_CLOSED);
    // A FIFO that cannot drain is no failure: the reset that follows empties it.
    wait_until(pipe_, 100ms, [this] {
      return registers_.has(OOB, OOB_FIFOS_EMPTY) && registers_.has(TX_CONTROL, TX_EMPTY);
    });
  }

  void link_down() override { reset_mac_and_buffers(pipe_, registers_, version_); }

  bool holds_received_frames() override { return !registers_.has(OOB, OOB_RX_EMPTY); }
  bool holds_frames_to_send() override { return !registers_.has(TX_CONTROL, TX_EMPTY); }

  bool add_counters(ChipCounters& totals) override {
    tally_.add_to(totals, registers_);
    return true;
  }

  RxFaults split(Bytes transfer, std::vector<RxFrame>& frames) override {
    return r8152::split(transfer, frames, revision().max_mtu + frame_overhead);
  }
  std::unique_ptr<Packer> make_packer() const override { return r8152::make_packer(traits_.tx); }

 private:
  const Revision& revision() const { return *version_.revision; }
  const Gathering& gathering() const { return revision().gathering; }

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

  std::chrono::nanoseconds timer(RxTimer wanted) const {
    if (options_.rx_timer) return *options_.rx_timer;
    const UsbSpeed speed = pipe_.device().speed;
    if (speed == UsbSpeed::full) return longest_timer;
    // Linux's value for High Speed is the longest too.
    if (speed != UsbSpeed::super) return longest_rx_timer;
    return gathering().fixed_at_link_up ? gathering().usual_timer
                                        : rx_timer_for(wanted, gathering().usual_timer);
  }

  void write_timer(RxTimer wanted) {
    registers_.write(gathering().timer, static_cast<std::uint32_t>(timer(wanted) / timer_tick));
    timer_ = wanted;
  }

  void write_gathering() {
    if (gathering().early_timer != 0) registers_.write(RX_EARLY_TIMER, gathering().early_timer);
    write_timer(RxTimer::shortest);
    const std::size_t transfer =
        options_.rx_urb_size.value_or(std::min(traits_.rx_urb_size, gathering().largest_transfer));
    // One more record may follow the threshold, and must still fit the host's buffer.
    const std::size_t early = transfer - longest_frame() - rx_descriptor_size - rx_alignment;
    registers_.write(RX_EARLY_SIZE, static_cast<std::uint32_t>(early / gathering().size_unit));
  }

  void restart_flow_control_task() {
    const FlowControlTask task = revision().flow_control_task;
    if (task == FlowControlTask::none) return;
    // The patch may be one that an earlier driver loaded.
    if (task == FlowControlTask::with_a_patch &&
        (version_.patch.empty() || !registers_.has(FIRMWARE_TASKS, FLOW_CONTROL_TASK))) {
      return;
    }
    registers_.clear(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
    pipe_.pause(2ms);
    registers_.set(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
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
  Version version_ = version_of(A4);  // until start() has read it
  ChipTraits traits_;
  MacSettings settings_;
  std::optional<MacAddress> found_address_;
  std::vector<std::uint32_t> as_found_;  // the values of Revision::borrowed
  RxTimer timer_ = RxTimer::shortest;
  bool running_ = false;
};

}  // namespace

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options) {
  return std::make_unique<RealtekChip>(pipe, options, UrbSizes{"RTL8153", 32768, 32768});
}

std::unique_ptr<Chip> make_rtl8156(ControlPipe& pipe, const ChipOptions& options) {
  return std::make_unique<RealtekChip>(pipe, options, UrbSizes{"RTL8156", 49152, 65536});
}

}  // namespace usbeth::drivers::r8152
