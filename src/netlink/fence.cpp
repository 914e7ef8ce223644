#include "netlink/fence.hpp"

#include <fmt/format.h>

#include "host/system_files.hpp"
#include "netlink/netfilter.hpp"
#include "netlink/nftables.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

std::string table_name(int id) { return fmt::format("usbeth-fence-{}", id); }

// `way` is 'i' or 'o', as in iif and oif.
std::string chain_text(std::string_view hook, char way, const std::set<int>& trusted) {
  return fmt::format(R"(chain {0} {{
  type filter hook {0} priority -500
  meta {1}ifkind {{ "veth", "tun" }} accept
  meta {1}if != {{ {2} }} meta {1}iftype ether drop
}}
)",
                     hook, way, fmt::join(trusted, ", "));
}

std::string table_text(std::string_view family, int id, const std::set<int>& trusted) {
  const bool arp = family == "arp";
  return fmt::format("table {} {} {{\n{}{}}}\n", family, table_name(id),
                     chain_text(arp ? "input" : "prerouting", 'i', trusted),
                     chain_text(arp ? "output" : "postrouting", 'o', trusted));
}

}  // namespace

void raise_fence(int id, const std::set<int>& trusted) {
  lower_fence(id);
  if (!has_nftables_rules()) return;
  const std::string ip = table_text("inet", id, trusted);
  std::string all = ip + table_text("arp", id, trusted);
  if (host::SystemFiles().exists("/sys/module/bridge")) all += table_text("bridge", id, trusted);
  // A kernel may lack the other families.
  for (const std::string& script : {all, ip}) {
    try {
      return run_nft(script);
    } catch (const Error& error) {
      log::debug(fmt::format("cannot fence the new interface off: {}", error.what()));
    }
  }
}

void lower_fence(int id) {
  std::vector<NftRequest> requests;
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETTABLE)) {
    if (text_of(attributes, NFTA_TABLE_NAME) != table_name(id)) continue;
    requests.push_back(
        {NFT_MSG_DELTABLE, 0, {{header.nfgen_family}, only(attributes, {NFTA_TABLE_NAME})}});
  }
  if (!requests.empty()) change_nftables(requests);
}

}  // namespace usbeth::netlink
