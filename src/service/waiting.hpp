// --wait and --early: what a driver does before it has an adapter.
#pragma once

#include <functional>
#include <memory>

#include "netlink/tap.hpp"
#include "service/main_loop.hpp"
#include "service/service.hpp"

namespace usbeth::service {

// Makes the TAP now, for the network's set-up to find, and notes that in `config`. Null if the
// adapter's interface or another TAP already has the name.
std::unique_ptr<netlink::Tap> make_early_tap(Config& config, netlink::TapOptions options);
// Its address until the adapter's is known.
MacAddress early_address(const Config& config);

// Waits, without end, until the adapter is there and a takeover can be expected to work. Calls
// `on_wait` whenever it has to wait. False if a signal came first.
bool await_adapter(MainLoop& main, const takeover::Request& request,
                   const std::function<void()>& on_wait);

}  // namespace usbeth::service
