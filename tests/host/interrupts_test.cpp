#include "host/interrupts.hpp"

#include "../support/samples.hpp"
#include "boards.hpp"
#include "host/controller.hpp"

namespace usbeth::host {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class RealInterrupts : public ::testing::Test {
 protected:
  void SetUp() override { require_samples(samples_.locate("")); }
  InterruptTable table(const char* name) const { return parse_interrupts(*samples_.read(name)); }

  static std::vector<unsigned> lines_for(const InterruptTable& table, std::string_view kind) {
    std::vector<unsigned> numbers;
    for (const auto& row : table.rows) {
      if (row.usb_host() == kind) numbers.push_back(*row.number);
    }
    return numbers;
  }

  SystemFiles samples_{USBETH_SAMPLES "/interrupts/"};
};

TEST_F(RealInterrupts, RaspberryPis) {
  const auto pi4 = table("pi4-5.15-usb-nic-benchmark.txt");
  ASSERT_THAT(lines_for(pi4, "xhci"), ElementsAre(46));
  EXPECT_THAT(pi4.find(46)->counts, ElementsAre(668625, 0, 0, 0));

  const auto older = table("pi4-brcm-msi-dwc2.txt");
  EXPECT_THAT(lines_for(older, "xhci"), ElementsAre(57));
  EXPECT_THAT(lines_for(older, "dwc2"), ElementsAre(37));

  const auto pi3 = table("pi3-dwc_otg-fiq.txt");
  EXPECT_THAT(lines_for(pi3, "xhci"), IsEmpty());
  EXPECT_THAT(lines_for(pi3, "dwc_otg"), ElementsAre(62));
  const auto fiq = std::ranges::find(pi3.rows, "FIQ", &Interrupt::label);
  ASSERT_NE(fiq, pi3.rows.end());
  EXPECT_THAT(fiq->counts, IsEmpty());
}

TEST_F(RealInterrupts, OtherMachines) {
  const auto amd = table("x86-amd-5-msi-vectors.txt");
  ASSERT_THAT(lines_for(amd, "xhci"), ElementsAre(32, 33, 34, 35, 36));
  for (unsigned n = 32; n <= 36; ++n) EXPECT_EQ(amd.find(n)->total(), n == 32 ? 552 : 0);

  const auto odroid = table("odroid-xu4-no-header.PARTIAL.txt");
  ASSERT_THAT(lines_for(odroid, "xhci"), ElementsAre(150, 151));
  EXPECT_EQ(odroid.busiest_cpu(*odroid.find(151)), 7U);

  const auto nanopi = table("rk3328-nanopi-r2s.PARTIAL.txt");
  ASSERT_THAT(lines_for(nanopi, "xhci"), ElementsAre(25));
  EXPECT_EQ(nanopi.busiest_cpu(*nanopi.find(25)), 3U);
}

TEST(Interrupts, ADamagedTableIsReadAsFarAsItGoes) {
  const auto table = parse_interrupts(
      "$ cat /proc/interrupts\r\n CPU0 CPU2\r\n 9: 1 8 IO-APIC 9-fasteoi PCIe PME, acpi\r\n"
      "...\r\n 10: 3 4 XT-PIC timer\r\n 11: 5");
  ASSERT_EQ(table.rows.size(), 3U);
  EXPECT_THAT(table.find(9)->handlers, ElementsAre("PCIe PME", "acpi"));
  EXPECT_EQ(table.busiest_cpu(*table.find(9)), 2U);
  EXPECT_THAT(table.find(10)->handlers, ElementsAre("timer"));
  EXPECT_THAT(table.find(11)->counts, ElementsAre(5));
}

TEST(Interrupts, APastedTableReadsAsACleanOne) {
  for (const char* text : {
           "\u00a0\u00a0CPU0\u00a0CPU2\n\u00a040:"
           "\u00a01\u202f123456\u00a0GICv2\u00a062\u00a0Level\u00a0xhci_hcd",
           "1:  CPU0 CPU2\n7:40: 1 123456 GICv2 62 Level xhci_hcd",
           "1-  CPU0 CPU2\n7: 40: 1 123456 GICv2 62 Level xhci_hcd",
           "     1\t CPU0 CPU2\n     7\t 40: 1 123456 GICv2 62 Level xhci_hcd",
           "/proc/interrupts: CPU0 CPU2\n/proc/interrupts:7: 40: 1 123456 GICv2 62 Level xhci_hcd",
           "> CPU0 CPU2\n>40: 1 123456 GICv2 62 Level xhci_hcd",
           "CPU0 CPU2\n\x1b[32m\x1b[K7\x1b[m: 40: 1 \x1b[7m123\x1b[0m456 GICv2 62 Level "
           "\x1b[01;31mxhci\x1b[m_hcd",
           "CPU0 CPU2\n40: 1 123456 GICv2 62 Level ^[[01;31m^[[Kxhci^[[m^[[K_hcd",
           "```\nCPU0&nbsp;CPU2\n40:&nbsp;1 123456 GICv2 62 Level xhci_hcd\n```",
       }) {
    SCOPED_TRACE(text);
    const auto table = parse_interrupts(text);
    EXPECT_THAT(table.cpus, ElementsAre(0, 2));
    ASSERT_EQ(table.rows.size(), 1U);
    EXPECT_EQ(table.rows[0].number, 40U);
    EXPECT_THAT(table.rows[0].counts, ElementsAre(1, 123456));
    EXPECT_THAT(table.rows[0].handlers, ElementsAre("xhci_hcd"));
  }
}

TEST(Controller, APciOneIsFoundByItsVectorsAndNotByName) {
  const testing::FakeRoot root;
  testing::make_pi4(root);
  EXPECT_EQ(usb_port_of_interface("eth1", root.files()), "2-1");
  const auto controller = controller_of_interface("eth1", root.files()).value();
  ASSERT_EQ(controller.lines.size(), 1U);
  EXPECT_EQ(controller.lines[0].number, 46U);
  EXPECT_THAT(controller.interrupt_cpus(), ElementsAre(0));

  root.file("/proc/irq/46/smp_affinity_list", "2");  // which a Pi 4's ignores
  EXPECT_THAT(controller_of_port("2-1", root.files())->interrupt_cpus(), ElementsAre(0));
  root.file("/proc/irq/46/effective_affinity_list", "3");
  EXPECT_THAT(controller_of_port("2-1", root.files())->interrupt_cpus(), ElementsAre(3));
}

TEST(Controller, OnAPi5TheAffinityThatWasSetOutweighsOldCounts) {
  const testing::FakeRoot root;
  testing::add_controller(root, "xhci-hcd.0", "xhci-hcd", 1);
  root.file("/proc/interrupts",
            "CPU0 CPU1 CPU2 CPU3\n131: 5 90000 40 0 rp1_irq_chip 31 Edge xhci-hcd:usb1");
  root.file("/proc/irq/131/effective_affinity_list", "");
  for (const auto& [allowed, cpu] : {std::pair{"2", 2U}, {"2-3", 2U}, {"0-3", 1U}}) {
    root.file("/proc/irq/131/smp_affinity_list", allowed);
    EXPECT_THAT(controller_of_port("2-1", root.files())->interrupt_cpus(), ElementsAre(cpu));
  }
}

TEST(Controller, APlatformOneIsFoundByItsFirstBusAndNamesWhoSharesIt) {
  const testing::FakeRoot root;
  testing::add_controller(root, "xhci-hcd.0.auto", "xhci-hcd", 1);
  root.file("/proc/interrupts",
            "20: 1 GICv2 1 Level xhci-hcd:usb11\n21: 1 GICv2 2 Level extcon_usb1\n"
            "22: 1 GICv2 3 Level xhci-hcd:usb1, mmc0, xhci-hcd:usb5");
  const auto controller = controller_of_port("2-1.4", root.files()).value();
  ASSERT_EQ(controller.lines.size(), 1U);
  EXPECT_EQ(controller.lines[0].number, 22U);
  EXPECT_THAT(controller.lines[0].shared_with, ElementsAre("mmc0", "xhci-hcd:usb5"));
}

TEST(Controller, ABuiltInPortHasTheLinesNamedAfterIt) {
  const testing::FakeRoot root;
  root.file("/sys/devices/fd580000.ethernet/uevent", "");
  root.link("/sys/class/net/eth1/device", "../../../devices/fd580000.ethernet");
  root.file("/proc/interrupts",
            "38: 0 9 0 GICv2 1 Level eth1\n39: 0 0 9 GICv2 2 Level eth1-tx\n"
            "40: 9 0 0 GICv2 3 Level eth10");
  EXPECT_THAT(controller_of_interface("eth1", root.files())->interrupt_cpus(), ElementsAre(1, 2));
  EXPECT_EQ(usb_port_of_interface("eth1", root.files()), "");
  EXPECT_FALSE(controller_of_interface("tap0", root.files()));
}

TEST(Controller, ThePciePayloadComesFromTheCapabilityList) {
  const testing::FakeRoot root;
  std::string config(256, '\0');
  config[0x34] = 0x40, config[0x40] = 0x05, config[0x41] = 0x60;
  config[0x60] = 0x10, config[0x68] = 0x3f;
  root.file("/card/config", config);
  EXPECT_EQ(pcie_payload({.path = "/card"}, root.files()), 256U);
  root.file("/card/config", config.substr(0, 64));  // all that an ordinary user gets
  EXPECT_EQ(pcie_payload({.path = "/card"}, root.files()), std::nullopt);
}

}  // namespace
}  // namespace usbeth::host
