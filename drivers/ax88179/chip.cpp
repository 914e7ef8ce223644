// Bring-up, link changes and shutdown of the AX88179 and AX88178A, and of the AX88179A and B in
// their legacy mode.
#include "ax88179/family.hpp"

#include <algorithm>
#include <array>

#include "ax88179/framing.hpp"
#include "ax88179/native.hpp"
#include "ax88179/shared.hpp"
#include "common/mii.hpp"
#include "common/rx_timer.hpp"
#include "common/urb_size.hpp"
#include "common/wait.hpp"

namespace usbeth::drivers::ax88179 {
namespace {

using namespace std::chrono_literals;

constexpr UrbSizeRange rx_sizes{Option::rx_urb_size, 8192, 32768, 65536, 65536};
constexpr UrbSizeRange tx_sizes{Option::tx_urb_size, 5120, 16384, 16384, 65536};
constexpr std::size_t largest_aggregate_kib = 24;

class Ax88179 final : public Chip {
 public:
  Ax88179(ControlPipe& pipe, const ChipOptions& options)
      : pipe_(pipe),
        registers_(pipe),
        options_(options),
        legacy_mode_(pipe.device().release == RELEASE_A),
        traits_{.rx_endpoint = 0x82,
                .tx_endpoint = 0x03,
                .link_endpoint = 0x81,
                .link_report_size = 8,
                .link_report_extra = legacy_mode_ ? 8U : 0U,
                .rx_urb_size = choose_urb_size(options.rx_urb_size, rx_sizes, "AX88179"),
                .tx_urb_size = choose_urb_size(options.tx_urb_size, tx_sizes, "AX88179"),
                .max_mtu = original_max_mtu,
                // No driver is known to aggregate in legacy mode.
                .tx = {.aggregates = !legacy_mode_, .checksums = true, .segments_ipv4 = true},
                .held_frames_are_a_guess = true} {}

  const ChipTraits& traits() const override { return traits_; }

  std::optional<MacAddress> start() override {
    running_ = false;

    if (legacy_mode_) {
      registers_.select_legacy_mode();
    } else {
      // usbfs cannot opt out of link power management as the kernel's driver does.
      if_known([this] { registers_.write_core(U1_U2_CONTROL, 0); });
    }
    registers_.write16(PHYPWR, 0);
    registers_.write16(PHYPWR, PHYPWR_ON);
    pipe_.pause(500ms);
    registers_.write8(CLOCK_SELECT, CLOCK_NORMAL);
    pipe_.pause(200ms);
    if (!found_address_) {
      MacAddress address{};
      registers_.read(NODE_ID, address);
      found_address_ = address;
    }

    write_queue();
    registers_.write8(PAUSE_LOW, 0x34);
    registers_.write8(PAUSE_HIGH, 0x52);
    if (!legacy_mode_) if_known([this] { registers_.stop_phy_watchdog(); });
    registers_.write8(RXCOE, COE_IP_TCP_UDP);
    registers_.write8(TXCOE, COE_IP_TCP_UDP);
    registers_.write8(MONITOR, 0);
    start_phy();
    return is_blank(*found_address_) ? std::nullopt : found_address_;
  }

  void configure(const MacSettings& settings) override {
    settings_ = settings;
    registers_.write(NODE_ID, settings.address);
    if (running_) start_receiver();
  }

  void stop() override {
    registers_.write16(RXCTL, 0);
    // The next driver takes whatever it finds here for the factory address.
    if (found_address_) registers_.write(NODE_ID, *found_address_);
    if (options_.link.eee) advertise_eee(registers_, false);
    withdraw_link_options(registers_, options_);
    if (legacy_mode_) return;  // cdc_ncm has no way to power the PHY again
    registers_.write8(CLOCK_SELECT, 0);
    registers_.write16(PHYPWR, 0);
  }

  bool reports_link(Bytes report) const override { return (report[2] & 1) != 0; }

  LinkState read_link() override {
    const std::uint16_t status = registers_.read_phy(PHYSR);
    if (status == 0 && registers_.read_phy(mii::BMSR) == 0) {
      throw Error("the PHY has switched itself off");
    }
    if ((status & PHYSR_LINK) == 0) return {};
    const unsigned below_gigabit = (status & PHYSR_100) != 0 ? 100 : 10;
    return {.up = true,
            .mbit = (status & PHYSR_1000) != 0 ? 1000 : below_gigabit,
            .full_duplex = (status & PHYSR_FULL_DUPLEX) != 0};
  }

  void link_up(const LinkState& link) override {
    medium_ = options_.flow_control ? MEDIUM_FLOW_CONTROL : 0;
    if (link.full_duplex) medium_ |= MEDIUM_FULL_DUPLEX;
    if (link.mbit == 1000) medium_ |= MEDIUM_GIGABIT | MEDIUM_125MHZ;
    if (link.mbit == 100) medium_ |= MEDIUM_100;
    if (settings_.mtu > 1500) medium_ |= MEDIUM_JUMBO;

    fcs_ = {};
    empty_tx_fifo();
    rx_fifo_.note_empty(registers_);
    mbit_ = link.mbit;
    write_queue();
    registers_.write16(MEDIUM, medium_ | MEDIUM_RECEIVE);
    running_ = true;
    seconds_up_ = 0;
  }

  // Only the later chips are known to need it, so the others are watched just after link-up.
  void maintain() override {
    if (legacy_mode_ || ++seconds_up_ <= 3) keep_receiving(registers_, medium_);
  }

  void set_rx_timer(RxTimer wanted) override {
    if (timer(wanted) != timer(timer_)) registers_.write16(QUEUE_TIMER, timer_ticks(wanted));
    timer_ = wanted;
  }

  void drain() override {
    running_ = false;
    registers_.write16(MEDIUM, medium_);
  }

  void link_down() override {}

  bool holds_received_frames() override { return rx_fifo_.holds_frames(registers_); }

  RxFaults split(Bytes transfer, std::vector<RxFrame>& frames) override {
    return ax88179::split(transfer, fcs_, frames);
  }
  std::unique_ptr<Packer> make_packer() const override {
    return ax88179::make_packer(traits_.tx, pipe_.device().speed);
  }

 private:
  void start_phy() {
    registers_.write_phy(PHY_PAGE, GREEN_PAGE);
    registers_.write_phy(GREEN, options_.link.eee ? GREEN_ON : GREEN_OFF);
    if (options_.link.eee) {
      registers_.write_phy(PHY_PAGE, EEE_PAGE);
      registers_.write_phy(EEE_MODE, EEE_MODE_ON);
    }
    registers_.write_phy(PHY_PAGE, 0);
    advertise_eee(registers_, options_.link.eee);
    // The AX88179's PHY has just been reset, and then offers everything.
    if (legacy_mode_ || options_.link != LinkOptions{} || !options_.flow_control) {
      negotiate(registers_, options_);
      return;
    }
    registers_.write_phy(mii::BMCR,
                         registers_.read_phy(mii::BMCR) | mii::BMCR_NEGOTIATE | mii::BMCR_RESTART);
  }

  void start_receiver() { registers_.write16(RXCTL, receiver_for(settings_) | RXCTL_ALIGN_IP); }

  // Data left in the bulk-OUT FIFO over a link change stalls transmission for minutes.
  void empty_tx_fifo() {
    const auto drained = [this] {
      return (registers_.read_core(BULK_OUT_FIFO) & FIFO_NOT_DRAINED) == 0;
    };
    const auto restart_receiver = [&] {
      registers_.write16(RXCTL, 0);
      start_receiver();
      return drained();
    };
    const auto flush = [&] {
      registers_.write_core(BULK_OUT_FIFO, FIFO_FLUSH);
      return drained();
    };
    if (wait_until(pipe_, 100ms, restart_receiver)) return;
    registers_.write16(RXCTL, 0);
    registers_.write16(MEDIUM, medium_);
    if (!wait_until(pipe_, 500ms, flush)) throw Error("the transmit FIFO does not drain");
    start_receiver();
  }

  std::chrono::nanoseconds timer(RxTimer wanted) const {
    if (options_.rx_timer) return *options_.rx_timer;
    const UsbSpeed usb = pipe_.device().speed;
    if (mbit_ == 10 || usb == UsbSpeed::full) return 0x4ccc * timer_tick;
    if (mbit_ == 100) return 0x07ae * timer_tick;
    if (usb == UsbSpeed::high) return 0x0320 * timer_tick;
    return rx_timer_for(wanted, 0x004f * timer_tick);
  }

  unsigned timer_ticks(RxTimer wanted) const {
    return static_cast<unsigned>(std::min<std::int64_t>(timer(wanted) / timer_tick, 0xffff));
  }

  void write_queue() {
    // An aggregate may pass its size by one frame and the descriptors.
    const std::size_t margin_kib = settings_.mtu > 1500 ? 6 : 2;

    const bool slow = mbit_ == 10 || pipe_.device().speed == UsbSpeed::full;
    std::array<std::uint8_t, 5> queue{QUEUE_BY_TIMER_GAP_AND_SIZE};
    timer_ = RxTimer::shortest;
    store_le16(queue, 1, timer_ticks(timer_));
    queue[3] = static_cast<std::uint8_t>(
        std::min(traits_.rx_urb_size / 1024 - margin_kib, largest_aggregate_kib));
    queue[4] = slow ? 0x08 : 0xff;  // the gap between frames that ends it; unit unknown
    registers_.write(BULK_IN_QUEUE, queue);
  }

  ControlPipe& pipe_;
  Registers registers_;
  ChipOptions options_;
  bool legacy_mode_;
  ChipTraits traits_;
  MacSettings settings_;
  std::optional<MacAddress> found_address_;
  unsigned mbit_ = 1000;
  unsigned medium_ = 0;  // without MEDIUM_RECEIVE
  ReceiveFifo rx_fifo_;
  RxTimer timer_ = RxTimer::shortest;
  bool running_ = false;
  std::uint64_t seconds_up_ = 0;
  FcsDetector fcs_;
};

}  // namespace

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options) {
  if (pipe.device().release == RELEASE_A && !options.legacy_mode) {
    return native::make_chip(pipe, options);
  }
  return std::make_unique<Ax88179>(pipe, options);
}

}  // namespace usbeth::drivers::ax88179
