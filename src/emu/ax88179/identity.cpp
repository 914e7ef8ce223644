#include "emu/ax88179/model.hpp"

#include "emu/ax88179/registers.hpp"
#include "emu/cdc.hpp"

namespace usbeth::emu::ax88179 {
namespace {

Descriptors original(UsbSpeed speed, const Traits& traits) {
  const bool super = speed == UsbSpeed::super;
  ConfigurationBuilder vendor(speed, 1, super ? 0xa0 : 0xe0, super ? 0x3e : 0x02);
  vendor.interface({0, 0, 0xff, 0xff, 0}, 4).interrupt(0x81, 8, 11, 0).bulk(0x82, 3).bulk(0x03, 15);
  return {.device = device_descriptor_for(speed, {traits.id, traits.release, 0xff, 3, 1}),
          .configurations = {vendor.build()},
          .strings = {{1, "ASIX Elec. Corp."}, {3, "00" + hex_digits(traits.mac)}}};
}

// The one dump that was found ends with the first interface's descriptor. The rest is assumed.
Descriptors successor(UsbSpeed speed, const Traits& traits) {
  const std::uint8_t power = speed == UsbSpeed::super ? 184 / 8 : 184 / 2;
  ConfigurationBuilder vendor(speed, 1, 0xa0, power);
  vendor.interface({0, 0, 0xff, 0xff, 0}, 4).interrupt(0x81, 16, 11, 16);
  vendor.bulk(0x82, 3).bulk(0x03, 15).bulk(0x05, 15);

  const auto cdc = [&](std::uint8_t value, bool is_ncm) {
    constexpr std::uint8_t ecm_subclass = 0x06;
    const std::uint8_t protocol = is_ncm ? 1 : 0;
    ConfigurationBuilder builder(speed, value, 0xa0, power);
    builder.interface({0, 0, 0x02, is_ncm ? ncm_subclass : ecm_subclass, 0})
        .class_specific({0x00, 0x10, 0x01})                           // header: CDC 1.10
        .class_specific({0x06, 0, 1})                                 // union
        .class_specific({0x0f, 5, 0, 0, 0, 0, 0xea, 0x05, 0, 0, 0});  // Ethernet
    if (is_ncm) builder.class_specific({0x1a, 0x00, 0x01, 0x01});     // NCM 1.0, with a filter
    builder.interrupt(0x81, 16, 11, 16).interface({1, 0, 0x0a, 0, protocol});
    return builder.interface({1, 1, 0x0a, 0, protocol}).bulk(0x82, 3).bulk(0x03, 15).build();
  };
  const std::string mac = hex_digits(traits.mac);
  return {.device = device_descriptor_for(speed, {traits.id, traits.release, 0, 3, 3, 0x0320}),
          .configurations = {vendor.build(), cdc(2, true), cdc(3, false)},
          .strings = {{1, "ASIX"}, {3, "00" + mac.substr(6)}, {5, mac}}};
}

}  // namespace

Descriptors make_descriptors(const Options& options, const Traits& traits) {
  const Descriptor bos{5, 15, 22, 0, 2, 7, 16, 2, 2, 0, 0, 0, 10, 16, 3, 0, 0x0e, 0, 1, 1, 101, 0};
  Descriptors all = traits.version == original_chip_code ? original(options.usb, traits)
                                                         : successor(options.usb, traits);
  all.bos = traits.top_usb == UsbSpeed::super ? bos : high_speed_bos();
  all.strings[2] = traits.product;
  all.strings[4] = "Network_Interface";
  return all;
}

}  // namespace usbeth::emu::ax88179
