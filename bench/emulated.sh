#!/bin/sh
# Usage: unshare --map-root-user --net --pid --kill-child --mount-proc bench/emulated.sh [OPTION...]
# Runs usbeth bench with those options on both chips under --emulate, each with a far end of its
# own. The end of the namespaces takes the drivers, servers and interfaces with it.
set -eu
[ $$ = 1 ] || { echo "${0##*/}: run this in namespaces of its own, as its first lines say" >&2 && exit 2; }
usbeth=$(dirname "$0")/../build/usbeth
PATH=$PATH:/usr/sbin:/sbin
mount -t tmpfs run /run
mount -t sysfs sysfs /sys
ip link set lo up

# start CHIP NETWORK: its TAP has the chip's name.
start() {
  "$usbeth" --chip "$1" --tap "$1" --emulate "wire-$1" &
  until "$usbeth" stats --tap "$1" >/dev/null 2>&1; do kill -0 $! && sleep 0.1 || exit 1; done
  ip netns add "$1"
  ip link set "wire-$1" netns "$1"
  ip -n "$1" address add "$2.2/24" dev "wire-$1"
  ip -n "$1" link set "wire-$1" up
  ip address add "$2.1/24" dev "$1"
  for port in 5201 5202; do ip netns exec "$1" iperf3 --server --daemon --port $port; done
  ping -c 1 -w 10 "$2.2" >/dev/null
}

start ax88179 198.18.0
start r8153 198.19.0
"$usbeth" bench --adapter ax88179,r8153 --driver usbeth \
  --server ax88179=198.18.0.2 --server r8153=198.19.0.2 "$@"
