#!/bin/sh
# Usage: usbeth-run NAME [OPTION...]
# Does what the systemd unit usbeth@NAME does, for other init systems: drives the adapter NAME
# with the options in /etc/usbeth/NAME.conf, gives the adapter back after a crash, and starts again.
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
usbeth=$(dirname "$(readlink -f "$0")")/usbeth

fail() {
  echo "usbeth-run: $2" >&2
  exit "$1"
}

# Not the date, which a router sets some time after it boots.
seconds_up() { cut -d . -f 1 /proc/uptime; }

case ${1-} in '' | -*) fail 2 "usage: usbeth-run NAME [OPTION...]" ;; esac
name=$1
shift

# Without udev there is no node through which the module would load on demand.
[ -e /sys/class/misc/tun ] || modprobe tun

stopping='' driver='' starts=0 since=$(seconds_up)
trap 'stopping=yes; [ -z "$driver" ] || kill "$driver" 2>/dev/null' HUP INT TERM
while [ -z "$stopping" ]; do
  "$usbeth" unit "$name" -- "$@" &
  driver=$!
  [ -z "$stopping" ] || kill "$driver"
  # A signal ends the wait while usbeth is still giving the adapter back.
  while
    wait "$driver"
    status=$?
    kill -0 "$driver" 2>/dev/null
  do :; done
  driver=''
  "$usbeth" restore --keep-tuning >&2
  case $status in 0 | 2) exit "$status" ;; esac

  # A takeover that cuts the machine off is undone, and must not be tried for ever.
  [ $(($(seconds_up) - since)) -lt 600 ] || starts=0 since=$(seconds_up)
  starts=$((starts + 1))
  [ $starts -lt 10 ] || fail 1 "usbeth failed ten times in ten minutes; giving up"
  [ -n "$stopping" ] || sleep 3
done
