#!/bin/sh
# fetch-kernel.sh SERIES ARCHITECTURE FOLDER: downloads that kernel of Debian's and unpacks it.
#
#   FOLDER/vmlinux        uncompressed, because an emulated CPU takes seconds to unpack it
#   FOLDER/lib/modules/   every module
#   FOLDER/busybox/       busybox and a link for each applet
#   FOLDER/boot.cpio      busybox and the modules that the guest loads while booting
#
# FOLDER appears whole or not at all. The caller holds a lock.
set -eu
series=$1
architecture=$2
folder=$3
export LC_ALL=C

fail() {
  echo "$*" >&2
  exit 1
}

for tool in apt-get dpkg-deb depmod modprobe xz zstd; do
  command -v "$tool" >/dev/null || fail "$tool is missing: run scripts/build"
done

work=$folder.partial
rm -rf "$work"
mkdir -p "$work/kernel" "$work/boot/bin" "$work/boot/modules"
trap 'rm -rf "$work"' EXIT
cd "$work"

download() {
  apt-get download "$1" >apt.log 2>&1 ||
    fail "cannot download $1 ($(tail -n 1 apt.log)): run apt-get update"
}

# The metapackages name the current build; which of the two has a series depends on the release.
find_package() {
  apt-cache depends "linux-image-$series-$architecture" "linux-image-$architecture" 2>/dev/null |
    awk -v name="linux-image-$series." '$1 == "Depends:" && index($2, name) == 1 { print $2; exit }'
}

# use_own_lists [APT SETTING...]: from here on, apt reads lists of our own, for the architecture.
use_own_lists() {
  mkdir -p apt/lists/partial
  printf '%s\n' "Dir::State::Lists \"$work/apt/lists\";" "Dir::Cache \"$work/apt\";" \
    'Dir::State::status "/dev/null";' "APT::Architecture \"$architecture\";" \
    "APT::Architectures { \"$architecture\"; };" "$@" >apt/config
  export APT_CONFIG="$work/apt/config"
  apt-get update >apt.log 2>&1 || true
}

# Debian 12's security suite has both series, but a minimal system does not list it. This reads
# it from the machine's own mirror.
use_security_suite() {
  # shellcheck disable=SC2016 # the field is apt's
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' | grep -m 1 '/debian/$') ||
    return 0
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "${mirror%/}-security bookworm-security main" >security.list
  use_own_lists "Dir::Etc::SourceList \"$work/security.list\";" 'Dir::Etc::SourceParts "/dev/null";'
}

# The x86 boot header says where the compressed kernel lies; its last four bytes are a length.
unpack_x86_kernel() {
  field() { od -An -j "$1" -N "$2" -t "u$2" "$image" | tr -d ' '; }
  start=$((($(field 497 1) + 1) * 512 + $(field 584 4)))
  if grep -q '^CONFIG_KERNEL_ZSTD=y' "image/boot/config-$version"; then unpack=zstd; else unpack=xz; fi
  tail -c "+$((start + 1))" "$image" | head -c "$(($(field 588 4) - 4))" | $unpack -dc
}

[ "$architecture" = "$(dpkg --print-architecture)" ] || use_own_lists
download busybox-static
[ -n "$(find_package)" ] || use_security_suite
package=$(find_package)
[ -n "$package" ] ||
  fail "apt offers no Linux $series: enable Debian 12's security suite, and run apt-get update"
version=${package#linux-image-}
download "$package"
dpkg-deb --extract linux-image-*.deb image
dpkg-deb --extract busybox-static_*.deb busybox

mkdir kernel/lib kernel/busybox
mv "$(find image -type d -path '*/lib/modules' -prune)" kernel/lib/modules
depmod --basedir kernel "$version"

image=image/boot/vmlinuz-$version
if [ "$architecture" = amd64 ]; then unpack_x86_kernel; else cat "$image"; fi >kernel/vmlinux

cp "$(find busybox -type f -path '*/bin/busybox')" boot/bin/busybox
cp boot/bin/busybox kernel/busybox/
# This machine's own busybox tells the applets, and makes the archive.
if [ "$architecture" != "$(dpkg --print-architecture)" ]; then
  rm -r busybox busybox-static_*.deb
  (unset APT_CONFIG && download busybox-static)
  dpkg-deb --extract busybox-static_*.deb busybox
fi
busybox=$(find "$work/busybox" -type f -path '*/bin/busybox')
for applet in $("$busybox" --list); do
  [ "$applet" = busybox ] || ln -s busybox "kernel/busybox/$applet"
done

# No udev runs in the guest, so the adapters' drivers come before the controller's. The rest
# load while the adapters enumerate.
modprobe --config /dev/null --dirname kernel --set-version "$version" --show-depends --all \
  r8152 ax88179_178a cdc_ether r8153_ecm cdc_ncm xhci_pci virtio_pci virtio_console 9pnet_virtio \
  9p overlay tun >modules
awk '$1 == "insmod" && !seen[$2]++ { print $2 }' modules | while read -r module; do
  name=${module##*/}
  name=${name%.xz}
  xz -dcf "$module" >"boot/modules/$name"
  echo "$name" >>boot/modules/order
done
(cd boot && find . | "$busybox" cpio -o -H newc -R 0:0 >../kernel/boot.cpio 2>/dev/null)

mv kernel "$folder"
