// The steps that are particular to a revision. The table in version.cpp says which each one takes.
#pragma once

#include "r8152/version.hpp"

namespace usbeth::drivers::r8152 {

namespace rtl8153a {
void start_chip(ControlPipe& pipe, Registers& r, const Version& version);
void tune_phy(ControlPipe& pipe, Registers& r, const Version& version);
void start_mac(ControlPipe& pipe, Registers& r, const Version& version);
void before_patch(ControlPipe& pipe, Registers& r, const Version& version);
void after_patch(ControlPipe& pipe, Registers& r, const Version& version);
}  // namespace rtl8153a

namespace rtl8153b {
void start_chip(ControlPipe& pipe, Registers& r, const Version& version);
void tune_phy(ControlPipe& pipe, Registers& r, const Version& version);
void start_mac(ControlPipe& pipe, Registers& r, const Version& version);
void before_patch(ControlPipe& pipe, Registers& r, const Version& version);
void after_patch(ControlPipe& pipe, Registers& r, const Version& version);
// Also for the later revisions.
void stay_awake(Registers& r);
}  // namespace rtl8153b

namespace rtl8153c {
void start_chip(ControlPipe& pipe, Registers& r, const Version& version);
void start_mac(ControlPipe& pipe, Registers& r, const Version& version);
void set_mtu(Registers& r, unsigned mtu);
void after_patch(ControlPipe& pipe, Registers& r, const Version& version);
}  // namespace rtl8153c

namespace rtl8156a {
void start_chip(ControlPipe& pipe, Registers& r, const Version& version);
void tune_phy(ControlPipe& pipe, Registers& r, const Version& version);
void reset_mac(ControlPipe& pipe, Registers& r, const Version& version);
void start_mac(ControlPipe& pipe, Registers& r, const Version& version);
void before_link_up(Registers& r, const LinkState& link, unsigned mtu);
void before_link_down(Registers& r);
void after_patch(ControlPipe& pipe, Registers& r, const Version& version);
}  // namespace rtl8156a

namespace rtl8156b {
void start_chip(ControlPipe& pipe, Registers& r, const Version& version);
void tune_phy(ControlPipe& pipe, Registers& r, const Version& version);
void start_mac(ControlPipe& pipe, Registers& r, const Version& version);
void set_mtu(Registers& r, unsigned mtu);
void before_link_up(Registers& r, const LinkState& link, unsigned mtu);
}  // namespace rtl8156b

}  // namespace usbeth::drivers::r8152
