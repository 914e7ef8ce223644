// Bring-up, link changes and shutdown of the AX88179A and B in their native mode. The writes are
// those of ASIX's driver. Where a register has no name here, its meaning is unknown.
#include "ax88179/native.hpp"

#include <algorithm>
#include <array>

#include "ax88179/shared.hpp"
#include "common/mii.hpp"
#include "common/rx_timer.hpp"
#include "common/urb_size.hpp"

namespace usbeth::drivers::ax88179::native {
namespace {

using namespace std::chrono_literals;

constexpr UrbSizeRange receive_sizes{Option::rx_urb_size, 16384, 49152, 49152, 65536};
constexpr UrbSizeRange transmit_sizes{Option::tx_urb_size, 10240, 16384, 16384, 65536};

constexpr std::uint16_t free_when_empty = 0x11ff;  // or more

using Queue = std::array<std::uint8_t, 5>;  // what ends an aggregate, timer, size, gap

Queue usual_queue(const LinkState& link, UsbSpeed usb) {
  if (link.mbit == 10 || usb == UsbSpeed::full) return {0x07, 0x00, 0x00, 0x03, 0x3f};
  if (usb == UsbSpeed::super) {
    if (link.mbit == 1000) return {0x05, 0x7b, 0x00, 0x18, 0x0f};
    if (link.full_duplex) return {0x07, 0xf0, 0x00, 0x0c, 0x0f};
    return {0x06, 0x00, 0x00, 0x06, 0x0f};
  }
  if (link.mbit == 1000) return {0x05, 0xc0, 0x02, 0x06, 0x0f};
  if (link.full_duplex) return {0x05, 0xc0, 0x04, 0x06, 0x0f};
  return {0x07, 0xc0, 0x04, 0x06, 0x0f};
}

class Ax88179a final : public Chip {
 public:
  Ax88179a(ControlPipe& pipe, const ChipOptions& options)
      : pipe_(pipe),
        registers_(pipe),
        options_(options),
        traits_{.rx_endpoint = 0x82,
                .tx_endpoint = 0x03,
                .link_endpoint = 0x81,
                .link_report_size = 8,
                .link_report_extra = 8,
                .rx_urb_size = choose_urb_size(options.rx_urb_size, receive_sizes, "AX88179A"),
                .tx_urb_size = choose_urb_size(options.tx_urb_size, transmit_sizes, "AX88179A"),
                .max_mtu = native_max_mtu,
                .tx = {.aggregates = true}} {}

  const ChipTraits& traits() const override { return traits_; }

  std::optional<MacAddress> start() override {
    link_ = {};
    registers_.select_native_mode();
    registers_.reload_stored_settings();
    // The PHY may be running under the other firmware, or be stuck.
    registers_.power_native_phy(false);
    pipe_.pause(250ms);
    registers_.power_native_phy(true);
    pipe_.pause(250ms);
    if_known([this] { registers_.finish_powering_phy(); });
    pipe_.pause(250ms);
    if_known([this] { registers_.stay_on_the_bus(); });
    if (!found_address_) {
      MacAddress address{};
      registers_.read(NODE_ID, address);
      found_address_ = address;
    }

    registers_.write8(0xb9, 0x02);
    registers_.write16(RXCTL, 0);
    write_pause_levels();
    registers_.write8(VLAN_CONTROL, 0);
    registers_.write8(0x41, 0xff);
    for (const auto address : std::to_array<std::uint16_t>({0x43, 0x46, 0x9e, 0xb0, 0xb1})) {
      registers_.write8(address, 0);
    }
    registers_.write8(MONITOR, (registers_.read8(MONITOR) & 0xe0) | 0x04);
    const unsigned medium = registers_.read16(MEDIUM);
    registers_.write16(MEDIUM, medium & ~unsigned{MEDIUM_GIGABIT});
    registers_.write16(MEDIUM, medium | MEDIUM_GIGABIT);
    registers_.write8(TX_HEADER_CHECK, 1);
    registers_.write8(RXCOE, COE_IP_TCP_UDP);
    // The engine would also rewrite the checksums of forwarded and raw frames. ASIX's header names
    // a bit that keeps it off one frame, but no driver sets that. Segmentation needs the engine
    // too.
    registers_.write8(TXCOE, 0);
    if_known([this] { registers_.switch_native_eee(options_.link.eee); });
    negotiate(registers_, options_);
    return is_blank(*found_address_) ? std::nullopt : found_address_;
  }

  void configure(const MacSettings& settings) override {
    settings_ = settings;
    registers_.write(NODE_ID, settings.address);
    if (link_.up) registers_.write16(RXCTL, receiver_for(settings_));
  }

  // The PHY stays on, as cdc_ncm has no way to power it. Linux's ax88179_178a needs legacy mode,
  // and never asks for it.
  void stop() override {
    registers_.write16(RXCTL, 0);
    if (found_address_) registers_.write(NODE_ID, *found_address_);
    if (options_.link.eee) if_known([this] { registers_.switch_native_eee(false); });
    withdraw_link_options(registers_, options_);
    registers_.select_legacy_mode();
  }

  bool reports_link(Bytes report) const override { return (report[2] & 1) != 0; }

  LinkState read_link() override {
    // The link bit stays low after a drop until it is read. A running MAC must hear of that drop.
    if (!link_.up) registers_.read_phy(mii::BMSR);
    const std::uint16_t status = registers_.read_phy(mii::BMSR);
    if (status == 0) throw Error("the PHY has switched itself off");
    if ((status & mii::BMSR_LINK) == 0) return {};
    if (link_.up) return link_;
    return mii::resolve(status, [this](std::uint16_t n) { return registers_.read_phy(n); });
  }

  void link_up(const LinkState& link) override {
    medium_ = options_.flow_control ? MEDIUM_FLOW_CONTROL : 0;
    if (link.full_duplex) medium_ |= MEDIUM_FULL_DUPLEX;
    if (link.mbit == 1000) medium_ |= MEDIUM_GIGABIT;
    if (settings_.mtu > 1500) medium_ |= MEDIUM_JUMBO;
    link_ = link;
    fcs_ = {};

    const bool slow = link.mbit == 10;
    using Three = std::array<std::uint8_t, 3>;
    registers_.write16(RXCTL, 0);
    registers_.write8(MAC_PATHS, 0);
    registers_.write8(0xb5, 0xa5);
    write_pause_levels();
    registers_.write8(0xb8, 0x29);
    registers_.write(0x6d, slow ? Three{0xfa, 0x70, 0xff} : Three{0x78, 0x70, 0x00});
    registers_.write8(0xc0, slow ? 0xfa : 0x40);
    registers_.write8(0x0e, 0);
    timer_ = RxTimer::shortest;
    registers_.write(BULK_IN_QUEUE, queue(timer_));
    registers_.write16(MEDIUM, medium_ | MEDIUM_RECEIVE);
    registers_.write16(RXCTL, receiver_for(settings_));
    registers_.write8(MAC_PATHS, 0x03);
  }

  void set_rx_timer(RxTimer wanted) override {
    if (queue(wanted) != queue(timer_))
      registers_.write16(QUEUE_TIMER, load_le16(queue(wanted), 1));
    timer_ = wanted;
  }

  void maintain() override { keep_receiving(registers_, medium_); }

  void drain() override {
    link_ = {};
    registers_.write16(MEDIUM, medium_);
  }

  void link_down() override { registers_.write16(RXCTL, 0); }

  bool holds_received_frames() override { return registers_.read16(RX_FREE) < free_when_empty; }

  RxFaults split(Bytes transfer, std::vector<RxFrame>& frames) override {
    return native::split(transfer, fcs_, frames);
  }
  std::unique_ptr<Packer> make_packer() const override { return native::make_packer(); }

 private:
  void write_pause_levels() {
    registers_.write8(PAUSE_LOW, 0x04);
    registers_.write8(PAUSE_HIGH, 0x10);
  }

  Queue queue(RxTimer wanted) const {
    const UsbSpeed usb = pipe_.device().speed;
    Queue chosen = usual_queue(link_, usb);
    std::optional<std::chrono::nanoseconds> timer = options_.rx_timer;
    if (!timer && link_.mbit == 1000 && usb == UsbSpeed::super)
      timer = rx_timer_for(wanted, load_le16(chosen, 1) * timer_tick);
    if (timer) {
      chosen[0] |= QUEUE_BY_TIMER;
      store_le16(chosen, 1,
                 static_cast<std::uint64_t>(std::min<std::int64_t>(*timer / timer_tick, 0xffff)));
    }
    // ASIX pairs a size of 24 with 48 KiB, so the unit may be 2 KiB. One more frame may follow.
    const std::size_t fitting =
        (traits_.rx_urb_size - std::max(settings_.mtu, 1500U) - 1024) / 2048;
    chosen[3] = static_cast<std::uint8_t>(std::min<std::size_t>(chosen[3], fitting));
    return chosen;
  }

  ControlPipe& pipe_;
  Registers registers_;
  ChipOptions options_;
  ChipTraits traits_;
  MacSettings settings_;
  RxTimer timer_ = RxTimer::shortest;
  std::optional<MacAddress> found_address_;
  LinkState link_;       // that the MAC is set for
  unsigned medium_ = 0;  // without MEDIUM_RECEIVE
  FcsDetector fcs_;
};

}  // namespace

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options) {
  return std::make_unique<Ax88179a>(pipe, options);
}

}  // namespace usbeth::drivers::ax88179::native
