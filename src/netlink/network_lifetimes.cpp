#include <linux/rtnetlink.h>

#include <algorithm>
#include <ctime>

#include "netlink/network_state.hpp"

namespace usbeth::netlink {
namespace {

bool is_in_subnet(Bytes ip, const Address& address) {
  if (ip.size() != address.local.size()) return false;
  for (unsigned bit = 0; bit < address.prefix_length; ++bit) {
    if (((ip[bit / 8] ^ address.local[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

bool rests_on(const Route& route, const std::vector<Address>& expired,
              const std::vector<Address>& valid) {
  const auto reaches = [](const std::vector<Address>& addresses, Bytes gateway) {
    return std::ranges::any_of(addresses,
                               [&](const Address& each) { return is_in_subnet(gateway, each); });
  };
  const auto is_source = [&](const Address& each) {
    return std::ranges::equal(each.local, data_of(route.attributes, RTA_PREFSRC));
  };
  return std::ranges::any_of(expired, is_source) ||
         std::ranges::any_of(route.hops, [&](const NextHop& hop) {
           return !hop.onlink && reaches(expired, gateway_of(hop)) &&
                  !reaches(valid, gateway_of(hop));
         });
}

}  // namespace

std::int64_t seconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec;
}

NetworkState without_expired(NetworkState state) {
  const std::int64_t now = seconds_since_boot(), passed = now - state.taken_at;
  state.taken_at = now;
  const auto age = [&](Lifetime& lifetime) {
    if (lifetime)
      lifetime = static_cast<std::uint32_t>(std::max<std::int64_t>(*lifetime - passed, 0));
  };
  std::vector<Address> expired, valid;
  const auto age_addresses = [&](InterfaceState& saved) {
    for (Address& address : saved.addresses) {
      age(address.preferred);
      age(address.valid);
      (address.valid == 0U ? expired : valid).push_back(address);
    }
    std::erase_if(saved.addresses, [](const Address& each) { return each.valid == 0U; });
  };
  age_addresses(state.base);
  std::ranges::for_each(state.stacked, age_addresses);
  for (Route& route : state.routes) age(route.expires);
  std::erase_if(state.routes, [&](const Route& route) {
    return route.expires == 0U || (!expired.empty() && rests_on(route, expired, valid));
  });
  return state;
}

}  // namespace usbeth::netlink
