#!/bin/sh /etc/rc.common
# shellcheck shell=sh disable=SC2034 # rc.common reads the variables
# Drives one adapter for each /etc/usbeth/NAME.conf, where NAME is the adapter's interface.
USE_PROCD=1
# Around the firewall and the network, so that netifd sets the TAP up as it would the interface.
START=18
STOP=91

start_service() {
  taps=''
  for settings in /etc/usbeth/*.conf; do
    tap=$(basename "$settings" .conf)
    if [ ! -f "$settings" ] || [ "${1:-$tap}" != "$tap" ]; then continue; fi
    taps="$taps $tap"
    procd_open_instance "$tap"
    # No respawn: usbeth-run starts usbeth again, and knows when not to.
    procd_set_param command /usr/lib/usbeth/usbeth-run "$tap" --early
    procd_set_param file "$settings"
    procd_set_param stderr 1
    procd_set_param term_timeout 60
    procd_close_instance
  done
}

service_started() {
  patience=20
  for tap in $taps; do
    while [ ! -e "/sys/class/net/$tap/tun_flags" ] && [ $patience -gt 0 ]; do
      sleep 1
      patience=$((patience - 1))
    done
  done
}
