# shellcheck shell=sh
# For the package's scripts and the archive's. Only the version of usbeth that wrote a journal can
# undo it, so the old program must do that before it is replaced.

# restore_but_keep_hooks PROGRAM
# `usbeth restore` also ends `tune --persist`, so the files of src/tools/tune/hooks.hpp are put back.
restore_but_keep_hooks() {
  hooks='/etc/udev/rules.d/90-usbeth-tune.rules /etc/usbeth/tune /etc/hotplug.d/net/90-usbeth-tune
    /etc/hotplug.d/iface/90-usbeth-tune /lib/upgrade/keep.d/usbeth-tune
    /etc/local.d/usbeth-tune.start /etc/mdev.conf'
  saved=$(mktemp -d)
  for hook in $hooks; do
    [ -f "$hook" ] || continue
    mkdir -p "$saved${hook%/*}"
    cp -p "$hook" "$saved$hook"
    # These are copies of an old program, which restore deletes.
    sed -i "s|/lib/udev/usbeth-tune |$1 |; s|/lib/usbeth-tune/usbeth |$1 |" "$saved$hook"
  done
  "$1" restore || true
  for hook in $hooks; do
    if [ ! -f "$saved$hook" ] || cmp -s "$saved$hook" "$hook"; then continue; fi
    mkdir -p "${hook%/*}"
    cp -p "$saved$hook" "$hook"
  done
  rm -r "$saved"
}

# Runs the command of `tune --persist`, as a boot would.
repeat_tuning() {
  rule=/etc/udev/rules.d/90-usbeth-tune.rules
  if [ -f $rule ]; then
    # shellcheck disable=SC2091 # it is a command, of plain words
    $(sed -n '$s/.*RUN+="\(.* --plugged\) .*/\1 0/p' $rule) || true
  elif [ -x /etc/usbeth/tune ]; then
    /etc/usbeth/tune || true
  fi
}
