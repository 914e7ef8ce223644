// One vendor request reaches every register, in whole 32-bit words with an enable bit for each
// byte. A write stores its bytes and then acts on the command bits that it finds; a read first
// brings the status bits up to date, so writing them back does no harm.
#include "emu/rtl8153/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "emu/rtl8153/aggregation.hpp"
#include "emu/rtl8153/bring_up.hpp"
#include "emu/rtl8153/flow_control.hpp"
#include "emu/rtl8153/framing.hpp"
#include "emu/rtl8153/patch_memory.hpp"
#include "emu/rtl8153/patch_script.hpp"
#include "emu/rtl8153/phy_space.hpp"
#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/revisions.hpp"
#include "emu/rtl8153/status.hpp"
#include "emu/rtl8153/wait.hpp"

namespace usbeth::emu::rtl8153 {
namespace {

constexpr std::uint8_t register_request = 0x05;
constexpr std::uint16_t index_pla = 0x0100;
constexpr std::size_t max_read = 64;
constexpr std::size_t max_write = 512;
constexpr unsigned all_lanes = 0xf;
constexpr std::size_t jumbo_tx_limit = 12288;

bool is_well_formed(Setup setup, std::size_t size) {
  if (setup.request != register_request || (setup.index & 0xff00 & ~index_pla) != 0) return false;
  if (setup.value % 4 != 0 || size % 4 != 0 || size == 0 || setup.value + size > 0x10000) {
    return false;
  }
  if (setup.is_read()) return size <= max_read;
  const unsigned first = setup.index & all_lanes;
  const unsigned last = setup.index >> 4 & all_lanes;
  return size <= max_write && first != 0 && last != 0 && (size > 4 || first == last);
}

// The enabled bytes of the word at this offset in a request's data.
unsigned lanes_at(Setup setup, std::size_t at, std::size_t size) {
  if ((setup.index & 0xff) == 0) return all_lanes;
  if (at == 0) return setup.index & all_lanes;
  return at + 4 == size ? setup.index >> 4 & all_lanes : all_lanes;
}

// Before the bring-up's steps have their say. Most are as the kernel's driver leaves them.
Registers power_on_registers(const Traits& traits) {
  Registers registers;
  std::ranges::copy(traits.mac, registers.at(pla::factory_address, 6).begin());
  registers.put(pla::max_rx_frame, 1522);
  registers.put(pla::max_tx_frame, 0x60);
  for (const Field field :
       {usb::no_aggregation, usb::in_buffer_running, usb::out_buffer_running, pla::strip_tag}) {
    registers.set(field, true);
  }
  registers.set(pla::has_flash, traits.loads_flash);
  return registers;
}

class Model : public ChipModel {
 public:
  explicit Model(Core& core) : core_(core) {
    autoload_.start(core.now);
    if (core.traits.loads_flash) flash_.start(core.now);
  }

  Descriptors descriptors() const override { return make_descriptors(core_.options, core_.traits); }

  CdcLimits cdc_limits() const override {
    if (!revision_.has(feature::ncm)) return {};
    return {.segment = 1518, .block = 32768};  // the second is only known to be over 16 KiB
  }

  bool vendor_request(Setup setup, MutableBytes data) override {
    if (!is_well_formed(setup, data.size())) {
      core_.reporter.violate(
          ViolationKind::bad_request,
          fmt::format("the chip has no {} request {:#04x} with value {:#06x}, index {:#06x} "
                      "and length {}",
                      setup.is_read() ? "read" : "write", setup.request, setup.value, setup.index,
                      data.size()));
      return false;
    }
    const Address start = ((setup.index & index_pla) != 0 ? pla_space : 0) | setup.value;
    if (setup.is_read()) {
      note_read(start, data.size());
      update_status();
    }
    for (Address at = 0; at < data.size(); at += 4) {
      const unsigned lanes = lanes_at(setup, at, data.size());
      const MutableBytes word = data.subspan(at, 4);
      if (in_phy_window(start + at)) {
        access_phy(start + at, lanes, word, setup.is_read());
      } else if (setup.is_read()) {
        std::ranges::copy(registers_.at(start + at, 4), word.begin());
      } else {
        write_word(start + at, lanes, word);
      }
    }
    if (!setup.is_read()) run_commands();
    return true;
  }

  void on_configuration(bool is_class) override { phy_.set_class_mode(is_class); }
  void stop_phy() override { core_.phy.sleep(); }
  bool clear_halt_ends_errors() const override { return false; }

  MacSettings settings() const override {
    MacSettings settings;
    settings.rx_missing_step = bring_up_.missing_for_rx();
    settings.tx_missing_step = bring_up_.missing_for_tx();

    std::ranges::copy(registers_.at(pla::station_address, 6), settings.address.begin());
    settings.accept_own = registers_.has(pla::accept_own);
    settings.accept_all_unicast = registers_.has(pla::accept_all_unicast);
    settings.accept_broadcast = registers_.has(pla::accept_broadcast);
    if (registers_.has(pla::accept_multicast)) {
      const Bytes filter = registers_.at(pla::multicast_filter, 8);
      settings.accept_multicast = std::uint64_t{load_be32(filter, 0)} << 32 | load_be32(filter, 4);
    }

    const auto without_fcs = [](std::size_t size) { return std::max(size, fcs_size) - fcs_size; };
    settings.max_rx_frame = without_fcs(registers_.get(pla::max_rx_frame));
    const std::size_t tx_limit = registers_.get(pla::max_tx_frame) * std::size_t{64};
    settings.max_tx_frame = without_fcs(
        tx_limit < jumbo_tx_limit ? tx_limit : std::max(tx_limit, revision_.largest_frame));
    settings.obeys_pause = core_.phy.link().pause;
    settings.sends_pause = settings.obeys_pause && flow_control_.works();

    aggregation_.fill_in(settings);
    if (core_.traits.dell_dock && !registers_.has(usb::no_aggregation) &&
        settings.rx_missing_step.empty()) {
      settings.rx_missing_step = "turn aggregation off on a Dell TB16 dock (USB 0xd406)";
    }
    return settings;
  }

  void describe(ChipState& state) const override {
    phy_.describe(state);
    state.code_patches = patch_memory_.patches();
    state.phy_script = script_.replayed();
  }

  Bytes link_report() override {
    store_le16(report_, 0, core_.phy.link().up() ? 0x0004 : 0);
    return report_;
  }

  void pack(Bytes frame, Aggregate& aggregate) override {
    pack_frame(frame, registers_.has(revision_.strip_tag), core_.traits.broken_rx_checksum,
               aggregate);
  }

  void finish(Aggregate& /*aggregate*/) override {}

  void unpack(Bytes transfer, TxEngine& engine) override {
    const std::uint64_t& records = core_.reporter.counters.tx_records;
    const std::uint64_t before = records;
    unpack_transfer(transfer, engine);
    if (core_.traits.dell_dock && records > before + 1) {
      engine.report(ViolationKind::transfer_too_long,
                    "several records in one transfer, which the Dell TB16 dock corrupts");
    }
  }

 private:
  // Two PHY registers share a word, and reading one can change it.
  void access_phy(Address address, unsigned lanes, MutableBytes word, bool is_read) {
    script_.note_phy_access();
    if (!is_read && flash_.lasts(core_.now) && !registers_.has(usb::flash_bypassed)) {
      core_.reporter.violate(
          ViolationKind::missing_step,
          "the host writes to the PHY, but first must wait for the flash (USB 0xd284)");
    }
    for (const Address half : {0U, 2U}) {
      const std::uint16_t target = registers_.phy_address(address + half);
      const unsigned enabled = lanes >> half & 0x3;
      if (is_read) {
        store_le16(word, half, enabled != 0 ? phy_.read(target) : 0);
        if (enabled != 0 && target == PhySpace::state) {
          bring_up_.phy_state_was_seen(load_le16(word, half) == PhySpace::state_on);
        }
      } else if (enabled == 0x3) {
        phy_.write(target, load_le16(word, half));
        if (target == PhySpace::adc_setup) bring_up_.adc_was_set();
        if (target == PhySpace::mii_control && core_.phy.awake()) bring_up_.negotiation_started();
      } else if (enabled != 0) {
        core_.reporter.violate(ViolationKind::bad_request,
                               fmt::format("a write to half of PHY register {:#06x}", target));
      }
    }
  }

  void write_word(Address address, unsigned lanes, Bytes word) {
    for (Address first = 0; first < 4;) {
      Address end = first;
      while ((lanes >> end & 1) != 0) ++end;
      if (end > first) write_bytes(address + first, word.subspan(first, end - first));
      first = end + 1;
    }
  }

  void write_bytes(Address address, Bytes data) {
    const auto touches = [&](Address other, std::size_t size) {
      return overlaps(address, data.size(), other, size);
    };
    if (address != pla::phy_base.address) {
      core_.reporter.wrote(address >= pla_space ? "pla" : "usb", address & 0xffff, data);
    }

    if ((touches(pla::station_address, 6) || touches(pla::wake_configuration, 4)) &&
        !registers_.has(pla::unlocked)) {
      core_.reporter.violate(
          ViolationKind::locked_register,
          fmt::format("PLA {:#06x} was written without unlocking PLA 0xe81c", address & 0xffff));
      return;
    }
    if (touches(usb::later_rx_timer.address, 2) && revision_.apply == Apply::at_once) {
      core_.reporter.violate(ViolationKind::reserved_register,
                             "USB 0xd432 is not the receive timer on the RTL8153A");
      return;
    }
    if (touches(pla::factory_address, 6)) {
      core_.reporter.violate(ViolationKind::reserved_register,
                             "PLA 0xd000 is the factory address; the active one is PLA 0xc000");
      return;
    }
    patch_memory_.note_write(address, data.size());
    std::ranges::copy(data, registers_.at(address, data.size()).begin());
    if (touches(pla::efuse_read.address, 1) && !registers_.has(pla::efuse_read)) {
      core_.reporter.violate(ViolationKind::permanent_write,
                             "an eFuse command other than a read (PLA 0xdd02)");
    }
    if (revision_.has(feature::script)) script_.note_write(address, data.size());
    if (touches(pla::mac_reset.address, 1)) run_mac_command();
  }

  void reset_mac() {
    core_.flush_mac_fifos();
    bring_up_.mac_was_reset(!list_rebuild_.lasts(core_.now));
  }

  void reset_in_buffer() {
    core_.flush_usb_fifo();
    core_.end_receive_faults();
    if (!revision_.has(feature::reset_by_buffer)) return;
    core_.reporter.counters.drops.rx_flushed += core_.rx_fifo.clear();
    if (registers_.has(usb::rx_path_reset) && !registers_.has(pla::tx_enable) &&
        !registers_.has(pla::rx_enable)) {
      reset_mac();
    }
  }

  void run_mac_command() {
    if (registers_.take(pla::mac_reset) && !revision_.has(feature::reset_by_buffer)) {
      reset_mac();
      mac_reset_.start(core_.now);
    } else if (mac_reset_.lasts(core_.now) &&
               (registers_.has(pla::tx_enable) || registers_.has(pla::rx_enable))) {
      core_.reporter.violate(
          ViolationKind::missing_step,
          "the host enables the MAC, but first must wait for its reset to end (PLA 0xe813)");
    }
  }

  void run_commands() {
    if (mac_reset_.lasts(core_.now)) {
      for (const Field field : {pla::tx_enable, pla::rx_enable, pla::accept_any}) {
        registers_.set(field, false);
      }
    }
    patch_memory_.registers_written();
    flow_control_.registers_written();
    aggregation_.registers_written();
    if (!registers_.has(usb::in_buffer_running)) reset_in_buffer();
    if (registers_.take(pla::rebuild_list)) {
      bring_up_.list_rebuild_began();
      list_rebuild_.start(core_.now);
    }
    if (registers_.take(pla::zero_counters)) {
      tally_start_ = core_.reporter.counters;
      core_.received = {};
    }
    bring_up_.registers_written();
  }

  void note_read(Address start, std::size_t size) {
    const auto reads = [&](Field field) { return overlaps(start, size, field.address, 1); };
    if (reads(pla::mac_reset)) mac_reset_.poll();
    if (reads(pla::list_ready)) list_rebuild_.poll();
    if (reads(pla::autoload_done)) {
      autoload_.poll();
      if (!autoload_.lasts(core_.now)) bring_up_.autoload_was_seen();
    }
    if (reads(usb::flash_loaded) && core_.traits.loads_flash) {
      flash_.poll();
      registers_.set(usb::flash_loaded, !flash_.lasts(core_.now));
      if (!flash_.lasts(core_.now)) bring_up_.flash_was_seen();
    }
    if (revision_.has(feature::script)) script_.note_read(start, size);
  }

  void update_status() {
    registers_.set(pla::autoload_done, !autoload_.lasts(core_.now));
    registers_.set(pla::list_ready, !list_rebuild_.lasts(core_.now));
    registers_.set(pla::mac_reset, mac_reset_.lasts(core_.now));
    registers_.set(pla::aldps_left, !phy_.dozes());
    show_status(registers_, core_, tally_start_);
  }

  Core& core_;
  const Revision& revision_ = revision_of(core_.traits.version);
  Registers registers_ = power_on_registers(core_.traits);
  BringUp bring_up_{registers_, revision_};
  Aggregation aggregation_{registers_, revision_.apply};
  FlowControl flow_control_{registers_, core_, revision_};
  PatchMemory patch_memory_{registers_, core_, revision_.patches};
  PhySpace phy_{core_, revision_};
  PatchScript script_{registers_, phy_, core_};
  Wait flash_{std::chrono::seconds(10), 3};  // the first look is for another bit
  Wait autoload_{std::chrono::seconds(10)};
  Wait mac_reset_{std::chrono::milliseconds(100)};
  Wait list_rebuild_{std::chrono::seconds(1)};
  Counters tally_start_ = core_.reporter.counters;  // when the chip's own counters were zeroed
  std::array<std::uint8_t, 2> report_{};
};

}  // namespace

std::unique_ptr<ChipModel> make_model(Core& core) { return std::make_unique<Model>(core); }

}  // namespace usbeth::emu::rtl8153
