#!/bin/sh
# Hands this machine's link to a guest, and runs it. The rig's services stay in reach on the first argument.
set -e
mkdir -p /dev/net
mknod /dev/net/tun c 10 200
ip tuntap add tap0 mode tap
ip link add bridge0 type bridge
ip address flush dev eth0
ip link set eth0 master bridge0
ip link set tap0 master bridge0 up
ip address add "$1/32" dev bridge0
ip link set bridge0 up
ip route replace default dev bridge0
shift
exec "$@"
