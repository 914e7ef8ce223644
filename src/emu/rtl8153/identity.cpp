#include "emu/rtl8153/model.hpp"

#include <fmt/core.h>

namespace usbeth::emu::rtl8153 {

Descriptors make_descriptors(const Options& options, const Traits& traits) {
  const std::uint8_t power = options.usb == UsbSpeed::super ? 288 / 8 : 180 / 2;

  ConfigurationBuilder vendor(options.usb, 1, 0xa0, power);
  vendor.interface({0, 0, 0xff, 0xff, 0}).bulk(0x81, 3).bulk(0x02, 3).interrupt(0x83, 2, 8, 2);

  ConfigurationBuilder ecm(options.usb, 2, 0xa0, power);
  ecm.interface({0, 0, 0x02, 0x06, 0}, 5)
      .class_specific({0x00, 0x10, 0x01})                          // header: CDC 1.10
      .class_specific({0x06, 0, 1})                                // union
      .class_specific({0x0f, 3, 0, 0, 0, 0, 0xea, 0x05, 0, 0, 0})  // Ethernet
      .interrupt(0x83, 16, 8, 8);
  ecm.interface({1, 0, 0x0a, 0, 0});
  ecm.interface({1, 1, 0x0a, 0, 0}, 4).bulk(0x81, 3).bulk(0x02, 3);

  const Descriptor bos{5, 15, 22, 0, 2, 7,    16, 2, 2,  0,    0,
                       0, 10, 16, 3, 2, 0x0e, 0,  2, 10, 0xff, 7};
  const std::string serial =
      traits.dell_dock ? "000001000000" : fmt::format("{:06}", options.index + 1);
  return {.device = device_descriptor_for(options.usb, {traits.id, traits.release, 0, 6, 2}),
          .bos = traits.top_usb == UsbSpeed::super ? bos : high_speed_bos(),
          .configurations = {vendor.build(), ecm.build()},
          .strings = {{1, "Realtek"},
                      {2, std::string(traits.product)},
                      {3, hex_digits(traits.mac)},
                      {4, "Ethernet Data"},
                      {5, "CDC Communications Control"},
                      {6, serial}}};
}

}  // namespace usbeth::emu::rtl8153
