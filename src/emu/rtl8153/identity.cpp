#include "emu/rtl8153/model.hpp"

#include <fmt/core.h>

#include <vector>

#include "emu/cdc.hpp"
#include "emu/rtl8153/revisions.hpp"

namespace usbeth::emu::rtl8153 {

namespace {

struct CdcFields {
  std::uint8_t power = 0;
  std::uint8_t interval = 0;
  std::uint32_t statistics = 0;
  std::uint16_t segment = 0;
  std::uint16_t multicast_filters = 0;
};

Configuration cdc_configuration(UsbSpeed speed, std::uint8_t value, bool is_ncm,
                                const CdcFields& fields) {
  constexpr std::uint8_t ecm_subclass = 0x06;
  const auto byte = [](std::uint32_t word, unsigned number) {
    return static_cast<std::uint8_t>(word >> 8 * number);
  };
  const std::uint8_t protocol = is_ncm ? 1 : 0;
  ConfigurationBuilder builder(speed, value, 0xa0, fields.power);
  builder.interface({0, 0, 0x02, is_ncm ? ncm_subclass : ecm_subclass, 0}, 5)
      .class_specific({0x00, 0x10, 0x01})  // header: CDC 1.10
      .class_specific({0x06, 0, 1});       // union
  // Ethernet
  builder.class_specific({0x0f, 3, byte(fields.statistics, 0), byte(fields.statistics, 1),
                          byte(fields.statistics, 2), 0, byte(fields.segment, 0),
                          byte(fields.segment, 1), byte(fields.multicast_filters, 0),
                          byte(fields.multicast_filters, 1), 0});
  if (is_ncm) builder.class_specific({0x1a, 0x00, 0x01, 0x2b});  // NCM 1.0, and its capabilities
  builder.interrupt(0x83, 16, fields.interval, 8).interface({1, 0, 0x0a, 0, protocol});
  return builder.interface({1, 1, 0x0a, 0, protocol}, 4).bulk(0x81, 3).bulk(0x02, 3).build();
}

}  // namespace

Descriptors make_descriptors(const Options& options, const Traits& traits) {
  const bool has_ncm = revision_of(traits.version).has(feature::ncm);
  CdcFields fields = has_ncm ? CdcFields{256 / 8, 11, 0x0031501f, 1518, 0x8000}
                             : CdcFields{288 / 8, 8, 0, 1514, 0};
  if (options.usb != UsbSpeed::super) fields.power = 180 / 2;

  ConfigurationBuilder vendor(options.usb, 1, 0xa0, fields.power);
  vendor.interface({0, 0, 0xff, 0xff, 0}).bulk(0x81, 3).bulk(0x02, 3);
  std::vector configurations{vendor.interrupt(0x83, 2, fields.interval, 2).build()};
  if (has_ncm) configurations.push_back(cdc_configuration(options.usb, 2, true, fields));
  const std::uint8_t count = has_ncm ? 3 : 2;
  configurations.push_back(cdc_configuration(options.usb, count, false, fields));
  const std::uint16_t usb_release = has_ncm ? 0x0320 : 0x0300;

  const Descriptor bos{5, 15, 22, 0, 2, 7,    16, 2, 2,  0,    0,
                       0, 10, 16, 3, 2, 0x0e, 0,  2, 10, 0xff, 7};
  const std::string serial =
      traits.dell_dock ? "000001000000" : fmt::format("{:06}", options.index + 1);
  return {.device = device_descriptor_for(options.usb,
                                          {traits.id, traits.release, 0, 6, count, usb_release}),
          .bos = traits.top_usb == UsbSpeed::super ? bos : high_speed_bos(),
          .configurations = configurations,
          .strings = {{1, "Realtek"},
                      {2, std::string(traits.product)},
                      {3, hex_digits(traits.mac)},
                      {4, "Ethernet Data"},
                      {5, "CDC Communications Control"},
                      {6, serial}}};
}

}  // namespace usbeth::emu::rtl8153
