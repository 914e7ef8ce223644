#!/sbin/openrc-run
# shellcheck shell=sh disable=SC2034 # OpenRC reads the variables
# Link usbeth.NAME to this, or usbeth-early.NAME to have the TAP before the network is set up.
# NAME is the adapter's interface, and /etc/usbeth/NAME.conf holds its options.
description="USB Ethernet driver in user space"
tap=${RC_SVCNAME#*.}
command=/usr/lib/usbeth/usbeth-run
# OpenRC evaluates this, so the name stays a variable.
# shellcheck disable=SC2016
command_args='"$tap"'
supervisor=supervise-daemon
# usbeth-run starts usbeth again, and knows when not to. Here 0 would mean for ever.
respawn_max=1
required_files=/etc/usbeth/$tap.conf
error_log=/var/log/$RC_SVCNAME.log
retry=TERM/60/KILL/5

is_early() { [ "${RC_SVCNAME%%.*}" = usbeth-early ]; }
! is_early || command_args="$command_args --early"

depend() {
  need localmount
  use logger
  after modules hwdrivers
  if is_early; then before net firewall; else after net; fi
}

start_post() {
  ! is_early || ewaitfile 20 "/sys/class/net/$tap/tun_flags" || true
}
