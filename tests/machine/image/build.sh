#!/bin/bash
# Builds the guest's image unless it is cached, and prints its directory. It needs root on Debian.
#
# The directory holds the kernel, two root disks (stock.img and baked.img, see packages.sh), the
# packages for a mock apt repository, a busybox for the mock registry's image, and an ssh key.
# Each of the two stages is cached under a hash of the files that describe it.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PATH:/usr/sbin

cache=${XDG_CACHE_HOME:-$HOME/.cache}/hostler-machine
# guest.py gives this to the kernel as the root's PARTUUID.
disk_id=0x0a0b0c0d
disk_mib=3072

hash_of() {
  find "$@" -type f | LC_ALL=C sort | xargs sha256sum | sha256sum | cut -c1-16
}

# cached DIRECTORY COMMAND...: has COMMAND fill a new directory, which is renamed when complete.
cached() {
  [[ ! -e $1 ]] || return 0
  echo "Building $1, with a log in $cache/build.log" >&2
  rm -rf --one-file-system "$1.partial"
  mkdir "$1.partial"
  "${@:2}" "$1.partial" >"$cache/build.log" 2>&1
  mv "$1.partial" "$1"
}

# make_disk VARIANT DIRECTORY
make_disk() {
  local root=$2/$1 disk=$2/$1.img
  # The copy is made of hard links, so its files may be replaced but not edited.
  cp -al "$packages/$1" "$root"
  cp -r --remove-destination files/. "$root"
  install -D -m 600 "$2/key.pub" "$root/root/.ssh/authorized_keys"
  rm -f "$root"/etc/{resolv.conf,hostname}
  if [[ $1 == baked ]]; then
    cp -r runner "$root/opt/actions-runner"
  fi

  chroot "$root" systemctl enable systemd-networkd
  # The rest would only cost time on an emulated processor. Docker waits for the agent to start it.
  rm -rf "$root"/etc/{init.d/docker,systemd/system/multi-user.target.wants/{containerd,docker}.service}
  rm "$root"/usr/lib/systemd/system-generators/systemd-*
  chroot "$root" systemctl mask {dpkg-db-backup,e2scrub_all,fstrim,xfs_scrub_all}.timer \
    {e2scrub_reap,getty@,getty-static,ldconfig,serial-getty@,systemd-hwdb-update}.service \
    {modprobe@,systemd-firstboot,systemd-journal-catalog-update,systemd-sysusers}.service \
    {dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount
  rm -f "$root/etc/machine-id"
  tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"

  truncate --size "${disk_mib}M" "$disk"
  printf 'label: dos\nlabel-id: %s\nstart=1MiB\n' "$disk_id" | sfdisk --quiet "$disk"
  mke2fs -q -t ext4 -d "$root" -E offset=$((1024 * 1024)) "$disk" "$((disk_mib - 1))M"
  rm -r "$root"
}

make_image() {
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$1/key"
  cp "$packages"/stock/boot/vmlinuz-* "$1/kernel"
  cp "$packages/stock/usr/bin/busybox" "$1"
  cp -al "$packages/apt" "$1"
  make_disk stock "$1"
  make_disk baked "$1"
}

packages=$cache/packages-$(hash_of packages.sh)
image=$cache/image-$(hash_of .)

mkdir -p "$cache"
exec 3>&2 4>"$cache/lock"
flock 4
trap '(($? == 0)) || tail -n 40 "$cache/build.log" >&3' EXIT
cached "$packages" ./packages.sh
cached "$image" make_image
echo "$image"
