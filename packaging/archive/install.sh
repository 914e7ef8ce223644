#!/bin/sh
# Usage: install [--remove]
# Copies this folder's usbeth to /usr/lib/usbeth, with a link on PATH, and adds the init script for
# OpenRC or OpenWrt. It takes over no adapter. --remove takes it all away, except /etc/usbeth.
set -eu
here=$(dirname "$(readlink -f "$0")")
home=/usr/lib/usbeth link=/usr/sbin/usbeth service=/etc/init.d/usbeth
sysupgrade_list=/lib/upgrade/keep.d/usbeth

fail() {
  echo "install: $2" >&2
  exit "$1"
}

add_files() {
  [ "$here" != "$(readlink -f $home)" ] || fail 1 "this is the installed copy; run the archive's"
  # Whole before it replaces the old one, in case the disk fills up.
  trap 'rm -rf $home.new' EXIT
  rm -rf $home.new
  mkdir -p $home.new "${link%/*}"
  for each in usbeth usbeth-run install lib licenses; do cp -R "$here/$each" $home.new; done
  version=$($home.new/usbeth --version)
  echo "$version"
  # shellcheck source=packaging/upgrade.sh
  . "$here/upgrade.sh"
  old_version=$($home/usbeth --version 2>/dev/null || echo "$version")
  [ "$old_version" = "$version" ] || restore_but_keep_hooks $home/usbeth
  rm -rf $home
  mv $home.new $home
  ln -sf $home/usbeth $link
  [ "$old_version" = "$version" ] || repeat_tuning
}

add_service() {
  echo "To drive eth1 from boot:"
  echo "  mkdir -p /etc/usbeth"
  echo "  echo 'USBETH_OPTIONS=--uplink --wait' >/etc/usbeth/eth1.conf"
  if [ -e /etc/rc.common ]; then
    cp "$here/openwrt/usbeth" $service
    # Only the settings: the program could overfill the backup, and so lose the router's.
    [ ! -d "${sysupgrade_list%/*}" ] || printf '%s\n' /etc/usbeth/ $sysupgrade_list >$sysupgrade_list
    echo "  service usbeth enable && service usbeth start"
  elif [ -e /sbin/openrc-run ]; then
    cp "$here/openrc/usbeth" $service
    echo "  ln -s usbeth /etc/init.d/usbeth.eth1"
    echo "  rc-update add usbeth.eth1 && rc-service usbeth.eth1 start"
  else
    echo "and add this line to /etc/inittab:"
    echo "  ::once:$home/usbeth-run eth1"
  fi
}

remove_all() {
  if [ -e /etc/rc.common ] && [ -e $service ]; then
    $service stop || true
    $service disable || true
  fi
  for each in "$service".* "$service"-early.*; do
    [ -L "$each" ] || continue
    rc-service --ifstarted "${each##*/}" stop || true
    rm -f "$each" /etc/runlevels/*/"${each##*/}"
  done
  # Undoes tuning too, while there is still a program to do it.
  [ ! -e $home/usbeth ] || $home/usbeth restore || true
  [ "$(readlink $link)" != $home/usbeth ] || rm $link
  rm -rf $home $service $sysupgrade_list
  ! grep -qs usbeth-run /etc/inittab || echo "Remove usbeth-run from /etc/inittab, and stop it."
}

case $* in
  '' | --remove) ;;
  -h | --help) exec sed -n '2,4s/^# //p' "$0" ;;
  *) fail 2 "usage: install [--remove]" ;;
esac
[ "$(id -u)" = 0 ] || fail 1 "run this as root"
umask 022
if [ $# = 0 ]; then
  add_files
  add_service
else
  remove_all
fi
