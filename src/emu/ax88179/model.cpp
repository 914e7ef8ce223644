#include "emu/ax88179/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include "emu/ax88179/framing.hpp"
#include "emu/ax88179/free_count.hpp"
#include "emu/ax88179/phy_port.hpp"
#include "emu/ax88179/registers.hpp"
#include "emu/ax88179/settings.hpp"
#include "emu/grace_period.hpp"

namespace usbeth::emu::ax88179 {
namespace {

class Model : public ChipModel {
 public:
  explicit Model(Core& core) : core_(core), phy_(core) {
    // As read from a real chip before any driver had started it.
    store_le16(file_, reg::medium, 0x0039);
    file_[reg::queue_control] = 0x07;
    file_[reg::queue_timer] = 0x99;
    file_[reg::queue_size] = 0x20;
    file_[reg::queue_gap] = 0x1f;
    file_[reg::rx_offload] = 0x67;
    file_[reg::tx_offload] = 0x27;
    file_[reg::pause_high] = 0x5c;
    file_[reg::pause_low] = 0x3c;
    load_factory_address();
  }

  Descriptors descriptors() const override { return make_descriptors(core_.options, core_.traits); }

  bool vendor_request(Setup setup, MutableBytes data) override {
    if (is_permanent_write(setup, data)) {
      core_.reporter.violate(ViolationKind::permanent_write,
                             fmt::format("request {:#04x} with value {:#06x} would change the "
                                         "EEPROM or eFuse",
                                         setup.request, setup.value));
      return true;
    }
    if (setup.request == request::efuse && is_successor()) return false;  // stalls, harmlessly
    if (answer(setup, data)) {
      follow_settings();
      return true;
    }
    core_.reporter.violate(
        ViolationKind::bad_request,
        fmt::format("the AX88179 has no {} request {:#04x} with value {:#06x}, index {:#06x} and "
                    "length {}",
                    setup.is_read() ? "read" : "write", setup.request, setup.value, setup.index,
                    data.size()));
    return false;
  }

  void stop_phy() override { phy_.set_power(false); }
  bool clear_halt_ends_errors() const override { return true; }

  MacSettings settings() const override {
    MacSettings settings = settings_in(registers_, core_.phy.link(), native_, core_.traits);
    settings.rx_missing_step = settings.tx_missing_step = first_missing_step();
    if (settings.rx_missing_step.empty() && !has(reg::medium, medium::receive)) {
      settings.rx_missing_step = "set the receive bit in MEDIUM (0x22)";
      settings.rx_stopped_itself = dropped_receive_bit_;
    }
    return settings;
  }

  Bytes link_report() override {
    const bool up = core_.phy.link().up() && !core_.traits.stuck_link_bit;
    report_ = {0xa1, 0, static_cast<std::uint8_t>(up ? 0x09 : 0x08)};
    store_le16(report_, 4, core_.phy.status());
    store_le16(report_, 6, core_.phy.read(Phy::partner_register));
    return report_;
  }

  void pack(Bytes frame, Aggregate& aggregate) override {
    pack_frame(frame, rx_format_, aggregate);
  }

  void finish(Aggregate& aggregate) override {
    append_descriptors(rx_format_, aggregate);
    has_received_ = true;
  }

  void unpack(Bytes transfer, TxEngine& engine) override {
    const std::uint8_t offload = file_[reg::tx_offload];
    if (!core_.phy.link().up() && !transfer.empty()) check_sending_without_link();
    if (native_)
      return unpack_native_transfer(transfer, offload, registers_.checks_headers(),
                                    core_.options.usb, engine);
    const std::uint64_t& records = core_.reporter.counters.tx_records;
    const std::uint64_t before = records;
    unpack_transfer(transfer, offload, core_.options.usb, engine);
    if (is_successor() && records > before + 1) {
      engine.report(ViolationKind::transfer_too_long,
                    "several records in one transfer, which no driver sends in legacy mode");
    }
    if (core_.traits.stalls_unchecked) count_toward_stall(transfer.size());
  }

  void describe(ChipState& state) const override {
    if (is_successor()) state.mode = native_ ? "native" : "legacy";
    state.eee_advertisement = phy_.eee_advertisement();
  }

  // In a class configuration the firmware runs the PHY.
  void on_configuration(bool is_class) override {
    in_class_configuration_ = is_class;
    follow_settings();
  }

  void on_link_change() override {
    using namespace std::chrono_literals;
    fifo_checked_ = false;
    free_count_.link_changed();
    without_link_.reset();
    if (!core_.phy.link().up()) return;
    if (core_.traits.lagging_link_bit) phy_.hide_link_until(core_.now + 1s);
    if (core_.traits.drops_receive_bit) core_.alarm = core_.now + 500ms;
  }

  void on_alarm() override {
    dropped_receive_bit_ = dropped_receive_bit_ || has(reg::medium, medium::receive);
    store_le16(file_, reg::medium, load_le16(file_, reg::medium) & ~unsigned{medium::receive});
  }

 private:
  bool has(std::size_t address, std::uint16_t bits) const { return registers_.has(address, bits); }
  bool is_successor() const { return core_.traits.version != original_chip_code; }

  // After anything that may have changed the PHY's power or the receive format.
  void follow_settings() {
    const bool switched_on = native_ ? native_phy_on_ : has(reg::phy_power, phy_power_on);
    if (!switched_on) phy_start_.reset();
    if (switched_on && !phy_start_) {
      // The shortest waits of any driver.
      phy_start_ = PhyStart{core_.now + std::chrono::milliseconds(native_ ? 250 : 200)};
    }
    const bool phy_wanted = in_class_configuration_ || switched_on;
    // On a change only: a PHY that has powered itself off must be reset.
    if (std::exchange(phy_wanted_, phy_wanted) != phy_wanted) phy_.set_power(phy_wanted);
    if (!phy_wanted && has_received_) is_first_use_ = false;
    if (has(reg::medium, medium::receive)) dropped_receive_bit_ = false;

    const Traits& traits = core_.traits;
    rx_format_ = {.native = native_,
                  .align_ip = has(reg::rx_control, rx_control::align_ip),
                  .keep_fcs = traits.always_has_fcs || (traits.fcs_at_first && is_first_use_) ||
                              (!is_successor() && has(reg::rx_control, rx_control::keep_fcs)),
                  .strip_tags = has(reg::vlan_control, strip_tags),
                  .dummies = traits.sends_dummies || is_successor(),
                  .hides_bad_checksums = traits.broken_rx_checksum,
                  .offload = file_[reg::rx_offload]};
  }

  // For a request that must wait until the PHY has started.
  void note_if_hurried() {
    if (phy_start_ && core_.now < phy_start_->ends) phy_start_->hurried = true;
  }

  // A real chip's bulk-OUT FIFO can be left stuck by it.
  void check_sending_without_link() {
    if (core_.reporter.has_any_fault()) without_link_.reset();
    if (!without_link_.refused(core_.now) || !first_missing_step().empty()) return;
    core_.reporter.violate(ViolationKind::missing_step,
                           "the host sends frames, but first must wait for the link");
  }

  void count_toward_stall(std::size_t bytes) {
    constexpr std::size_t stall_after = 490'000;
    const auto& written = registers_.written;
    if (fifo_checked_ && written[reg::pause_high] && written[reg::pause_low]) return;
    unchecked_bytes_ += bytes;
    if (unchecked_bytes_ < stall_after) return;
    unchecked_bytes_ = 0;
    core_.reporter.injected(FaultKind::tx_hang);
  }

  // ASIX's driver sends no data with it, and FreeBSD's a zero byte.
  bool set_mode(Setup setup, Bytes data) {
    if (!is_successor() || setup.is_read() || setup.value > 1 || data.size() > 1) return false;
    core_.reporter.wrote({"request", setup.request, 1, setup.value});
    if (std::exchange(native_, setup.value == 1) == (setup.value == 1)) return true;
    // After a change of mode, the bring-up must be done again.
    registers_.written.reset();
    store_le16(file_, reg::phy_power, 0);
    store_le16(file_, reg::rx_control, 0);
    file_[reg::monitor] = 0;
    reloaded_ = native_phy_on_ = gigabit_toggled_ = false;
    core_.flush_mac_fifos();
    core_.flush_usb_fifo();
    return true;
  }

  bool access_native_phy_power(Setup setup, MutableBytes data) {
    if (!is_successor() || setup.value != 0 || setup.index != 0 || data.size() != 1) return false;
    if (setup.is_read()) {
      data[0] = native_phy_on_ ? native_phy_on : 0;
      return true;
    }
    core_.reporter.wrote("request", setup.request, data);
    native_phy_on_ = (data[0] & native_phy_on) != 0;
    return true;
  }

  bool finish_phy_start(Setup setup, Bytes data) {
    if (!native_ || setup.is_read() || setup.value != 3 || setup.index != 0 || !data.empty())
      return false;
    core_.reporter.wrote({"request", setup.request, 2, setup.value});
    if (phy_start_ && core_.now >= phy_start_->ends) phy_start_->finished = true;
    return true;
  }

  bool access_mmd(Setup setup, MutableBytes data) {
    constexpr std::uint16_t devices = 32;
    if (!native_ || setup.value >= devices || data.size() != 2) return false;
    note_if_hurried();
    if (setup.is_read()) {
      store_le16(data, 0, phy_.read_mmd(setup.value, setup.index));
    } else {
      core_.reporter.wrote("request", setup.request, data);
      phy_.write_mmd(setup.value, setup.index, load_le16(data, 0));
    }
    return true;
  }

  // ASIX's driver asks for the version before it selects native mode. The answers are assumed.
  bool read_identity(Setup setup, MutableBytes data) const {
    if (!is_successor() || !setup.is_read()) return false;
    if (setup.request == request::firmware_version) {
      if (setup.value < 0xfb || setup.value > 0xff || setup.index != 1 || data.size() != 1)
        return false;
      data[0] = 1;
      return true;
    }
    constexpr std::uint16_t package_type = 0x18c8;
    if (!native_ || setup.value != package_type || setup.index != 0 || data.size() != 4)
      return false;
    store_le32(data, 0, 3);
    return true;
  }

  void load_factory_address() { std::ranges::copy(core_.traits.mac, &file_[reg::node_id]); }

  static bool is_permanent_write(Setup setup, Bytes data) {
    if (setup.is_read()) return false;
    if (setup.request == request::mac) {
      const std::size_t at = reg::eeprom_command - setup.value;
      return at < data.size() && (data[at] & eeprom_command::write) != 0;
    }
    return setup.request == request::eeprom || setup.request == request::efuse ||
           setup.request == request::efuse_write_enable ||
           setup.request == request::efuse_write_disable;
  }

  bool answer(Setup setup, MutableBytes data) {
    switch (setup.request) {
      case request::mac:
        return access_mac(setup, data);
      case request::phy:
        return access_phy(setup, data);
      case request::usb_core:
        return access_usb_core(setup, data);
      case request::firmware_mode:
        return set_mode(setup, data);
      case request::native_phy_power:
        return access_native_phy_power(setup, data);
      case request::after_phy_power:
        return finish_phy_start(setup, data);
      case request::native_mmd:
        return access_mmd(setup, data);
      case request::peripheral_bus:
      case request::firmware_version:
        return read_identity(setup, data);
      case request::native_eee:
      case request::auto_detach:
        if (!native_ || setup.is_read() || !data.empty()) return false;
        core_.reporter.wrote({"request", setup.request, 2, setup.value});
        if (setup.request == request::native_eee) phy_.offer_eee(setup.index != 0);
        return true;
      case request::eeprom:
      case request::efuse:
        std::ranges::fill(data, 0xff);  // blank
        return true;
      case request::wake_filter:
        if (setup.is_read()) std::ranges::fill(data, 0);
        return true;
      case request::reload:
      case request::stop_watchdog:
        if (setup.is_read() || setup.value != 0 || setup.index != 0 || !data.empty()) return false;
        if (setup.request == request::reload) {
          load_factory_address();
          reloaded_ = true;
        }
        core_.reporter.wrote({"request", setup.request});
        return true;
      default:
        return false;
    }
  }

  bool access_mac(Setup setup, MutableBytes data) {
    const std::size_t address = setup.value;
    if (data.empty() || setup.index != data.size() || address + data.size() > file_.size()) {
      return false;
    }
    const auto covers = [&](std::size_t other) { return other - address < data.size(); };
    if (setup.is_read()) {
      update_status();
      if (covers(reg::rx_free) || covers(reg::rx_free + 1))
        store_le16(file_, reg::rx_free, free_count_.read(core_));
      std::copy_n(&file_[address], data.size(), data.begin());
      return true;
    }

    core_.reporter.wrote("mac", address, data);
    if (!covers(reg::phy_power)) note_if_hurried();
    if (native_ &&
        (covers(reg::queue_control) || covers(reg::queue_size) || covers(reg::queue_gap)) &&
        is_receiving()) {
      core_.reporter.violate(ViolationKind::bad_request,
                             "in native mode only the timer of the bulk-IN queue (0x2f and 0x30) "
                             "may be written while the receiver runs");
    }
    const std::uint16_t old_medium = load_le16(file_, reg::medium);
    std::ranges::copy(data, &file_[address]);
    // Nothing else may change with it, or any stop and start at gigabit would count.
    if (registers_.written[reg::medium] && load_le16(file_, reg::medium) == old_medium + 1 &&
        has(reg::medium, medium::gigabit)) {
      gigabit_toggled_ = true;
    }
    for (std::size_t i = 0; i < data.size(); ++i) registers_.written.set(address + i);
    if ((std::exchange(file_[reg::eeprom_command], 0) & eeprom_command::read) != 0) {
      store_le16(file_, reg::eeprom_data, 0xffff);
    }
    const bool clocks_stopped = !native_ && !has(reg::clock_select, clocks_running);
    if (clocks_stopped) {
      core_.flush_mac_fifos();
      core_.flush_usb_fifo();
    }
    if (clocks_stopped || !has(reg::rx_control, rx_control::start)) {
      core_.reporter.cleared(FaultKind::tx_hang);
      core_.end_receive_faults();
    }
    return true;
  }

  bool access_phy(Setup setup, MutableBytes data) {
    if (setup.value != PhyPort::address || setup.index >= PhyPort::register_count ||
        data.size() != 2) {
      return false;
    }
    note_if_hurried();
    if (setup.is_read()) {
      // Its meaning in native mode is not known, only that it differs.
      constexpr std::uint16_t link_summary = 0x11;
      store_le16(data, 0, native_ && setup.index == link_summary ? 0 : phy_.read(setup.index));
    } else {
      core_.reporter.wrote("phy", setup.index, data);
      phy_.write(setup.index, load_le16(data, 0));
    }
    return true;
  }

  bool access_usb_core(Setup setup, MutableBytes data) {
    if (setup.index != 0 || data.size() != 4) return false;
    if (setup.is_read()) {
      store_le32(data, 0, read_usb_core(setup.value));
      fifo_checked_ = fifo_checked_ || setup.value == usb_core::out_fifo;
      return true;
    }
    core_.reporter.wrote("usb", setup.value, data);
    const std::uint32_t value = load_le32(data, 0);
    if (setup.value == usb_core::link_power_control) link_power_control_ = value;
    if (setup.value == usb_core::out_fifo && (value & usb_core::flush_fifo) != 0) {
      core_.reporter.cleared(FaultKind::tx_hang);
    }
    return true;
  }

  std::uint32_t read_usb_core(std::uint16_t address) const {
    if (address == usb_core::link_power_control) return link_power_control_;
    const bool stuck =
        address == usb_core::out_fifo && core_.reporter.has_fault(FaultKind::tx_hang);
    return stuck ? usb_core::fifo_stuck : 0;
  }

  void update_status() {
    const unsigned speed = core_.phy.link().speed;
    const int ethernet = speed == 1000 ? 0x40 : speed == 100 ? 0x20 : speed == 10 ? 0x10 : 0;
    const int usb = core_.options.usb == UsbSpeed::super ? 0x04 : 0x02;
    file_[reg::link_status] = static_cast<std::uint8_t>(ethernet | usb);
    file_[reg::general_status] = 0x04;  // the second silicon revision
    file_[reg::chip_status] = static_cast<std::uint8_t>(core_.traits.version << 4);
  }

  bool is_receiving() const {
    return core_.phy.link().up() && first_missing_step().empty() &&
           has(reg::medium, medium::receive);
  }

  std::string_view first_missing_step() const {
    if (phy_start_ && phy_start_->hurried) {
      return native_ ? "power the PHY afresh (request 0x31), and then wait 250 ms"
                     : "reset the PHY through PHYPWR (0x26), and then wait 200 ms";
    }
    if (!native_) return missing_step(registers_, core_.phy.link());
    if (!reloaded_) return "reload the stored settings (request 0x06)";
    if (!phy_start_) return "power the PHY (request 0x31)";
    const std::string_view missing = missing_native_step(registers_, core_.phy.link());
    if (!missing.empty() || !registers_.checks_headers()) return missing;
    if (!phy_start_->finished) return "send request 0x32, at least 250 ms after powering the PHY";
    if (!gigabit_toggled_) return "clear bit 0 of MEDIUM (0x22), and then set that bit alone";
    return {};
  }

  // From the time when the driver switched the PHY on, for as long as it stays so.
  struct PhyStart {
    TimePoint ends;
    bool hurried = false;   // the driver went on before then
    bool finished = false;  // request 0x32 came after it
  };

  Core& core_;
  PhyPort phy_;
  RegisterFile registers_;
  MutableBytes file_ = registers_.bytes;
  RxFormat rx_format_;
  std::uint32_t link_power_control_ = 0;
  std::array<std::uint8_t, 8> report_{};
  bool in_class_configuration_ = false;
  bool phy_wanted_ = false;
  std::optional<PhyStart> phy_start_;
  FreeCount free_count_;
  GracePeriod without_link_;

  // The successors' firmware starts in legacy mode.
  bool native_ = false;
  bool native_phy_on_ = false;
  bool reloaded_ = false;
  bool gigabit_toggled_ = false;

  // State for the variants' quirks.
  bool has_received_ = false;
  bool is_first_use_ = true;
  bool dropped_receive_bit_ = false;
  bool fifo_checked_ = false;  // since the link came
  std::size_t unchecked_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ChipModel> make_model(Core& core) { return std::make_unique<Model>(core); }

}  // namespace usbeth::emu::ax88179
