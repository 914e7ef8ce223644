#include "selftest/line.hpp"

#include <algorithm>

#include "service/startup.hpp"

namespace usbeth::selftest {

Line::Line(EventLoop& loop, AdapterSource& source, service::DrivenAdapter& adapter,
           const service::Config& config)
    : loop_(loop),
      datapath_(loop, source, adapter.family(), *this, config.datapath,
                [this](const LinkState&) { wake(); }) {
  address_ = config.mac.value_or(service::station_address(adapter, datapath_));
  datapath_.configure({address_});
}

void Line::send(std::vector<Packet> packets) {
  received_.clear();
  most_frames_ = 0;
  datapath_.send(packets);
}

bool Line::wait(Duration patience, const std::function<bool()>& done) {
  bool late = false;
  const auto timer = loop_.timer([&] {
    late = true;
    wake();
  });
  timer->start(patience);
  while (!done()) {
    if (late) return false;
    woken_ = false;
    loop_.run();
    // Nothing else stops the loop.
    if (!woken_) throw Stopped{};
  }
  return true;
}

void Line::receive(std::span<const RxFrame> frames) {
  constexpr std::size_t most_kept = 10000;
  most_frames_ = std::max(most_frames_, frames.size());
  for (const auto& [bytes, verified] : frames) {
    if (received_.size() < most_kept && std::ranges::equal(bytes.first(6), address_)) {
      received_.push_back({{bytes.begin(), bytes.end()}, verified});
    }
  }
}

void Line::wake() {
  woken_ = true;
  loop_.stop();
}

}  // namespace usbeth::selftest
