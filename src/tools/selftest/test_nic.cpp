#include "selftest/test_nic.hpp"

#include <algorithm>

#include "service/startup.hpp"

namespace usbeth::selftest {
namespace {

engine::Options without_arp_probes(engine::Options options) {
  options.arp_probes = false;
  return options;
}

}  // namespace

TestNic::TestNic(EventLoop& loop, AdapterSource& source, service::DrivenAdapter& adapter,
                 const service::Config& config)
    : loop_(loop),
      engine_(loop, source, adapter.family(), *this, without_arp_probes(config.engine),
              {.link_changed = [this](const LinkState&) { wake(); }}) {
  address_ = config.mac.value_or(service::station_address(adapter, engine_.snapshot()));
  engine_.configure({address_});
}

void TestNic::send(std::vector<Packet> packets) {
  received_.clear();
  most_frames_ = 0;
  engine_.send(packets);
}

bool TestNic::wait(Duration timeout, const std::function<bool()>& done) {
  bool late = false;
  const auto timer = loop_.timer([&] {
    late = true;
    wake();
  });
  timer->start(timeout);
  while (!done()) {
    if (late) return false;
    woken_ = false;
    loop_.run();
    // Nothing else stops the loop.
    if (!woken_) throw Stopped{};
  }
  return true;
}

void TestNic::write(std::span<const RxFrame> frames) {
  constexpr std::size_t most_kept = 10000;
  most_frames_ = std::max(most_frames_, frames.size());
  for (const auto& [bytes, verified] : frames) {
    if (received_.size() < most_kept && std::ranges::equal(bytes.first(6), address_)) {
      received_.push_back({{bytes.begin(), bytes.end()}, verified});
    }
  }
}

void TestNic::wake() {
  woken_ = true;
  loop_.stop();
}

}  // namespace usbeth::selftest
