#include "engine/adapter.hpp"

#include <utility>

#include "engine/buffer_choice.hpp"
#include "engine/fault.hpp"

namespace usbeth::engine {

Adapter::Adapter(std::unique_ptr<Transport> transport, const ChipFamily& family, Options& options)
    : transport_(std::move(transport)), chip_(family.make(*transport_, options.chip)) {
  const ChipTraits& chip = traits();
  if (!options.buffers) options.buffers = choose_buffer_mode(*transport_, chip.rx_endpoint);
  const auto allocate = [&](std::uint8_t endpoint, std::size_t count, std::size_t size) {
    for (; count != 0; --count) {
      idle_urbs(endpoint).push_back(
          &transport_->allocate(endpoint, TransferType::bulk, size, memory_for(options.buffers)));
    }
  };
  allocate(chip.rx_endpoint, options.rx_urbs, chip.rx_urb_size);
  allocate(chip.tx_endpoint, options.tx_urbs, chip.tx_urb_size);
  link_urbs_.push_back(&transport_->allocate(chip.link_endpoint, TransferType::interrupt,
                                             chip.link_report_size + chip.link_report_extra,
                                             TransferMemory::heap));
}

IdleUrbs& Adapter::idle_urbs(std::uint8_t endpoint) {
  if (endpoint == traits().rx_endpoint) return rx_urbs_;
  return endpoint == traits().tx_endpoint ? tx_urbs_ : link_urbs_;
}

void Adapter::listen_for_link() {
  if (link_urbs_.empty()) return;
  Transfer& report = *link_urbs_.back();
  report.length = report.buffer.size();
  const UsbStatus status = transport_->submit(report);
  if (status != UsbStatus::ok) throw Fault(status, Activity::reading_link);
  link_urbs_.pop_back();
}

std::optional<bool> Adapter::link_reported_in(const Transfer& report) const {
  if (report.status != UsbStatus::ok || report.actual < traits().link_report_size)
    return std::nullopt;
  return chip_->reports_link(report.buffer);
}

void Adapter::cancel_all() {
  for (const auto endpoint : endpoints()) attempt([&] { transport_->cancel(endpoint); });
}

void Adapter::clear_halts() {
  // After an error the two ends of a pipe may disagree on its sequence, whichever one failed.
  for (const auto endpoint : endpoints()) transport_->clear_halt(endpoint);
}

void Adapter::stop(bool healthy) {
  if (healthy && attempt([this] { chip_->stop(); })) return;
  attempt([this] {
    transport_->reset();
    chip_->stop();
  });
}

}  // namespace usbeth::engine
