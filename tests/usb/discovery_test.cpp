#include "usb/discovery.hpp"

#include "../host/fixtures.hpp"
#include "usb/adapter_source.hpp"

namespace usbeth::usb {
namespace {

// A Raspberry Pi's layout: an RTL8153 in its CDC configuration behind a hub.
class DiscoveryTest : public ::testing::Test {
 protected:
  DiscoveryTest() {
    root_.link(controller_ + "/driver", "../../bus/pci/drivers/xhci_hcd");
    root_.file(controller_ + "/usb2/idVendor", "1d6b");
    root_.link("/sys/bus/usb/devices/usb2", "../../../devices/pci/0000:01:00.0/usb2");
    root_.link("/sys/bus/usb/devices/2-1.4", "usb2/2-1/2-1.4");
    root_.link("/sys/bus/usb/devices/2-1.4:2.0", "2-1.4/2-1.4:2.0");
    for (const auto& [name, text] : std::initializer_list<std::pair<const char*, const char*>>{
             {"idVendor", "0bda"},
             {"idProduct", "8153"},
             {"bcdDevice", "3000"},
             {"speed", "5000"},
             {"manufacturer", "Realtek"},
             {"product", "USB 10/100/1000 LAN"},
             {"serial", "000001"},
             {"busnum", "2"},
             {"devnum", "13"},
             {"bConfigurationValue", "2"},
             {"2-1.4:2.0/bInterfaceNumber", "00"},
             {"2-1.4:2.1/bInterfaceNumber", "01"},
             {"2-1.4:2.0/net/enx001122/ifindex", "7"}}) {
      root_.file(adapter_ + name, text);
    }
    root_.link(adapter_ + "2-1.4:2.0/driver", "../drivers/cdc_ether");
  }

  testing::FakeRoot root_;
  const std::string controller_ = "/sys/devices/pci/0000:01:00.0";
  const std::string adapter_ = controller_ + "/usb2/2-1/2-1.4/";
};

TEST_F(DiscoveryTest, ReadsADeviceFromSysfs) {
  const auto devices = list_devices(root_.files());
  ASSERT_EQ(devices.size(), 1U);
  const Device& device = devices[0];
  EXPECT_EQ(device.info.port, "2-1.4");
  EXPECT_EQ(format_usb_id(device.info.id), "0bda:8153");
  EXPECT_EQ(device.info.release, 0x3000);
  EXPECT_EQ(device.info.speed, UsbSpeed::super);
  EXPECT_EQ(device.info.product, "USB 10/100/1000 LAN");
  EXPECT_EQ(device.node(), "/dev/bus/usb/002/013");
  EXPECT_EQ(device.configuration, 2);
  EXPECT_EQ(device.interfaces.size(), 2U);
  EXPECT_EQ(device.kernel_driver(), "cdc_ether");
  EXPECT_EQ(device.network_interface, "enx001122");
  EXPECT_EQ(device.network_index, 7);
  EXPECT_EQ(device.controller_driver, "xhci_hcd");
  EXPECT_FALSE(device.claimed());

  root_.link(adapter_ + "2-1.4:2.1/driver", "../drivers/usbfs");
  root_.file(adapter_ + "speed", "480");
  const Device later = find_device("2-1.4", root_.files()).value();
  EXPECT_TRUE(later.claimed());
  EXPECT_EQ(later.info.speed, UsbSpeed::high);
}

TEST_F(DiscoveryTest, FindsTheSameAdapterAfterAReplugButNotAnother) {
  const auto adapter = find_device("2-1.4", root_.files()).value().info;
  root_.file(adapter_ + "devnum", "14");
  EXPECT_EQ(find_again(adapter, root_.files()).value().address, 14);
  root_.file(adapter_ + "serial", "000002");
  EXPECT_FALSE(find_again(adapter, root_.files()));
}

TEST(Discovery, AMachineWithoutUsbHasNoDevices) {
  EXPECT_TRUE(list_devices(testing::FakeRoot().files()).empty());
}

TEST(Discovery, KnowsAPortPath) {
  for (const char* good : {"2-1", "10-1.4.12"}) EXPECT_TRUE(is_port_path(good)) << good;
  for (const char* bad : {"", "2", "2-", "2.1", "2-1.", "2-1-1", "usb2", "2-1:1.0", "../2-1"}) {
    EXPECT_FALSE(is_port_path(bad)) << bad;
  }
}

TEST(LibusbSource, SaysNoDeviceWhileTheAdapterIsAway) {
  LibusbSource source(Device{.info = {.port = "999-9"}});
  try {
    source.open(*make_event_loop());
    FAIL() << "it opened";
  } catch (const UsbError& error) {
    EXPECT_EQ(error.status(), UsbStatus::no_device);
  }
}

}  // namespace
}  // namespace usbeth::usb
