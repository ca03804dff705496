#!/bin/sh
# Hands this machine's link to a guest, and runs it.
set -e
mkdir -p /dev/net
mknod /dev/net/tun c 10 200
ip tuntap add tap0 mode tap
ip link add bridge0 type bridge
ip address flush dev eth0
ip link set eth0 master bridge0
ip link set tap0 master bridge0 up
ip link set bridge0 up
ip route replace default dev bridge0
exec "$@"
