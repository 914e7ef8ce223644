#include "netlink/attributes.hpp"

#include <libmnl/libmnl.h>

#include <algorithm>

namespace usbeth::netlink {

Attributes decode(Bytes bytes) {
  Attributes attributes;
  while (bytes.size() >= sizeof(nlattr)) {
    const auto* next = reinterpret_cast<const nlattr*>(bytes.data());
    if (!mnl_attr_ok(next, static_cast<int>(bytes.size()))) break;
    const Bytes data = bytes.subspan(sizeof(nlattr), mnl_attr_get_payload_len(next));
    attributes.push_back({mnl_attr_get_type(next), {data.begin(), data.end()}});
    bytes = bytes.subspan(std::min(round_up(next->nla_len, MNL_ALIGNTO), bytes.size()));
  }
  return attributes;
}

std::vector<std::uint8_t> encode(const Attributes& attributes) {
  std::size_t size = sizeof(nlmsghdr);
  for (const auto& each : attributes) {
    size += sizeof(nlattr) + round_up(each.data.size(), MNL_ALIGNTO);
  }
  std::vector<std::uint8_t> bytes(size);
  nlmsghdr* message = mnl_nlmsg_put_header(bytes.data());
  for (const auto& each : attributes) {
    const void* data = each.data.empty() ? static_cast<const void*>("") : each.data.data();
    mnl_attr_put(message, each.type, each.data.size(), data);
  }
  bytes.erase(bytes.begin(), bytes.begin() + sizeof(nlmsghdr));
  return bytes;
}

Attribute text_attribute(std::uint16_t type, std::string_view text) {
  Attribute made{type, {text.begin(), text.end()}};
  made.data.push_back(0);
  return made;
}

Attribute nested_attribute(std::uint16_t type, const Attributes& inner) {
  return {static_cast<std::uint16_t>(type | NLA_F_NESTED), encode(inner)};
}

Bytes data_of(const Attributes& attributes, std::uint16_t type) {
  const auto found = std::ranges::find(attributes, type, &Attribute::type);
  return found == attributes.end() ? Bytes{} : Bytes{found->data};
}

std::string text_of(const Attributes& attributes, std::uint16_t type) {
  const Bytes data = data_of(attributes, type);
  return {data.begin(), std::ranges::find(data, 0)};
}

Attributes nested_in(const Attributes& attributes, std::uint16_t type) {
  return decode(data_of(attributes, type));
}

Attributes only(const Attributes& attributes, std::initializer_list<std::uint16_t> types) {
  Attributes kept;
  for (const auto& each : attributes) {
    if (std::ranges::find(types, each.type) != types.end()) kept.push_back(each);
  }
  return kept;
}

Attributes without(Attributes attributes, std::initializer_list<std::uint16_t> types) {
  std::erase_if(attributes,
                [&](const Attribute& each) { return std::ranges::count(types, each.type) != 0; });
  return attributes;
}

Attributes marked_nested(Attributes attributes, std::initializer_list<std::uint16_t> types) {
  for (Attribute& each : attributes) {
    if (std::ranges::count(types, each.type) != 0) each.type |= NLA_F_NESTED;
  }
  return attributes;
}

}  // namespace usbeth::netlink
