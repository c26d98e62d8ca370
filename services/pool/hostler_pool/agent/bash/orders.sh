# The pool's orders: instance tags on Nitro, the `order` command on Xen.

store_order() {
  write_file "$ROOT_STATE/$1.order" "$2"
}

on_xen() {
  local type=$ROOT/sys/hypervisor/type
  [[ -e $type && $(<"$type") == xen ]]
}

# read_order NAME: sets `reply`, and fails if there is no such order yet.
#
# Xen's metadata shows the tags as they were when the instance started. Believing them after a
# reset would apply the last job's `keep` to the disk that it used, so they are never read.
read_order() {
  reply=
  on_xen || try_metadata "tags/instance/$1" || return 1
  if [[ ! $reply && -e $ROOT_STATE/$1.order ]]; then
    reply=$(<"$ROOT_STATE/$1.order")
  fi
  [[ $reply ]]
}
