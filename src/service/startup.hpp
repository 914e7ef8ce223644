// What driving a TAP and capturing share: an adapter for the duration.
#pragma once

#include <functional>

#include "engine/engine.hpp"
#include "service/driven_adapter.hpp"
#include "service/main_loop.hpp"

namespace usbeth::service {

// Calls `work`, which runs the loop; a signal stops that. Then gives the adapter back, and throws
// Error if the machine could not be restored. Fills in what `config` leaves to the machine.
void with_adapter(MainLoop& main, Config& config, const std::function<void(DrivenAdapter&)>& work);

// The same for work that still needs the privileges, and drops them before it starts a thread.
struct Privileged {
  HelperCores cores;
  std::function<void()> drop;
};
void with_adapter(MainLoop& main, Config& config,
                  const std::function<void(DrivenAdapter&, const Privileged&)>& work);

// The address that the adapter's interface had, or else the chip's, or else a stable substitute.
MacAddress station_address(DrivenAdapter& adapter, const engine::Snapshot& engine);

// Such as "RTL8153A (port 2-1, USB super speed)".
std::string describe(const DrivenAdapter& adapter, const engine::Snapshot& engine);

}  // namespace usbeth::service
