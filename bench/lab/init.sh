#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It builds a root from the host's files, brings the adapters up, and
# becomes the agent. The lab leaves its settings in /lab.
set -eu

fail() {
  echo "init: $*"
  exit 1
}

# wait_for WHAT COMMAND...
wait_for() {
  local what="$1" tries=600
  shift
  until "$@" 2>/dev/null; do
    tries=$((tries - 1))
    [ $tries -gt 0 ] || fail "gave up waiting for $what"
    usleep 50000
  done
}

# Sets `interface` to the one on that port of the controller.
find_interface() {
  for interface in /sys/bus/usb/devices/[12]-"$1":*/net/*; do
    [ -e "$interface" ] && interface=${interface##*/} && return
  done
  return 1
}

is_up() {
  # The state stays unknown if the carrier has been there since the driver bound.
  read -r state <"/sys/class/net/$1/operstate" && read -r carrier <"/sys/class/net/$1/carrier" &&
    case $state$carrier in up1 | unknown1) ;; *) false ;; esac
}

mount_9p() {
  mkdir -p "$2"
  mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,noxattr,$3" "$1" "$2"
}

set_up_board() {
  # The arm64 usbeth takes the place of the one beside the lab.
  usbeth=$(cat /lab/usbeth)
  [ -e "/new$usbeth" ] || { mkdir -p "/new${usbeth%/*}" && touch "/new$usbeth"; }
  mount --bind "/host$(cat /lab/board-usbeth)" "/new$usbeth"
  ln -s "$usbeth" /new/run/lab/bin/usbeth
  mount -o remount,bind,ro,nosuid /new/usr

  # The control page is ivshmem's memory. Mapped write-combining, it allows unaligned access.
  page=$(grep -l 0x1110 /sys/bus/pci/devices/*/device)
  echo 1 >"${page%/*}/enable"
  ln -s "${page%/*}/resource2_wc" /new/run/lab/board

  # The GIC sends each interrupt to the first core of its mask, so this keeps all on CPU0.
  if [ -e /lab/interrupt-stays ]; then
    mount --bind /new/proc/irq /new/proc/irq
    mount -o remount,bind,ro /new/proc/irq
  fi
}

export PATH=/bin
# Ending without this would bury the reason under a panic.
trap 'busybox reboot -f' EXIT
busybox mkdir -p /proc /sys /dev /scratch /new
busybox mount -t proc proc /proc # the shell finds its other applets through it
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
dmesg -n 7
while read -r module; do insmod "/modules/$module"; done </modules/order

# An overlay, so that the kernel's modules can be added, and so that /tmp is writable without
# hiding a checkout that lies in it. In an ordinary user's lab root's files seem to be nobody's, so
# set-user-ID would take rights away.
mount_9p host /host ro,cache=loose
mount -t tmpfs -o size=75%,mode=755 scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o nosuid,lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work root /new
if [ -e /lab/board-root ]; then
  mkdir /scratch/usr-upper /scratch/usr-work /board-usr
  mount --bind "/host$(cat /lab/board-root)/usr" /board-usr
  mount -t overlay -o nosuid,lowerdir=/board-usr,upperdir=/scratch/usr-upper,workdir=/scratch/usr-work \
    usr /new/usr
fi
mount --bind /new/tmp /new/tmp
mount -t tmpfs -o mode=755 run /new/run
mkdir -p /dev/pts /dev/shm /new/lib/modules /new/lib/firmware /new/etc/modprobe.d
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
for folder in proc sys dev; do mount --rbind /$folder /new/$folder; done

# What the host has of these three would make runs differ between machines.
kernel=/host$(cat /lab/kernel)
mount --bind "$kernel/lib/modules" /new/lib/modules
mount -t tmpfs firmware /new/lib/firmware
mount -t tmpfs modprobe /new/etc/modprobe.d

directory=$(cat /lab/directory)
if [ ! -d "/new$directory" ]; then # it lies under /run, /dev or the board's /usr
  mkdir -p "/new$directory"
  mount --bind "/host$directory" "/new$directory"
fi
for share in /lab/share*; do
  [ ! -e "$share" ] || mount_9p "${share##*/}" "/new$(cat "$share")" cache=mmap
done

mkdir -p /new/run/lab/bin /new/run/lab/busybox
mount --bind "$kernel/busybox" /new/run/lab/busybox
mv /lab/agent /new/run/lab/lab-agent
while read -r tool; do ln -s ../lab-agent "/new/run/lab/bin/$tool"; done </lab/tools
mkdir /new/run/lab/ports
for port in /sys/class/virtio-ports/*; do
  wait_for "the name of $port" grep -q . "$port/name"
  ln -s "/dev/${port##*/}" "/new/run/lab/ports/$(cat "$port/name")"
done
[ ! -e /lab/board-root ] || set_up_board
mount -o remount,bind,ro,nosuid /new

# Switching a tracepoint patches the kernel's code, and on x86 QEMU 7.2 can leave another core
# running the half-patched form, which is an oops. With usbmon loaded, `usbeth trace --source
# usbmon` needs no tracepoint.
[ "$(nproc)" = 1 ] || [ -e /lab/board-root ] || chroot /new /sbin/modprobe usbmon

if [ -e /lab/disk ]; then
  chroot /new /sbin/modprobe sd_mod
  chroot /new /sbin/modprobe usb-storage delay_use=0
  wait_for "the disk" test -b /dev/sda
fi

hostname lab
ip link set lo up
# The kernel names interfaces in the order in which their drivers finish, not by port.
while read -r port name _; do
  wait_for "a driver to bind to the adapter for $name" find_interface "$port"
  ip link set "$interface" name "port$port"
done </lab/adapters
while read -r port name ipv4 ipv6; do
  ip link set "port$port" name "$name"
  echo 0 >"/proc/sys/net/ipv6/conf/$name/accept_dad"
  ip link set "$name" up
  ip address add "$ipv4" dev "$name"
  ip address add "$ipv6" dev "$name"
done </lab/adapters
while read -r _ name _; do wait_for "carrier on $name" is_up "$name"; done </lab/adapters

{
  cat /proc/modules
  [ ! -e /lab/wants-symbols ] || cat /proc/kallsyms
} >/new/run/lab/ports/symbols

exec switch_root /new /run/lab/lab-agent
