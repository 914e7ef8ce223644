// --wait, --early and units: what a driver does before it has an adapter.
#pragma once

#include <functional>
#include <memory>

#include "netlink/tap.hpp"
#include "service/main_loop.hpp"
#include "service/service.hpp"

namespace usbeth::service {

// Gives the adapters of killed predecessors their names back, before a name is looked for or taken.
void restore_candidates(const Config& config);

// For Config::by_name. Throws Error if that adapter is absent.
std::string require_named_port(const Config& config);

// Makes the TAP now, for the network's set-up to find, and notes that in `config`. Null if the
// adapter's interface or another TAP already has the name, or if the adapter would then be
// unrecognisable.
std::unique_ptr<netlink::Tap> make_early_tap(Config& config, netlink::TapOptions options);
// Its address until the adapter's is known.
MacAddress early_address(const Config& config);

// Waits, without end, until the adapter is there and a takeover can be expected to work. Calls
// `on_wait` whenever it has to wait. False if that returns false, or a signal came first.
bool await_adapter(MainLoop& main, const Config& config, const std::function<bool()>& on_wait);

}  // namespace usbeth::service
