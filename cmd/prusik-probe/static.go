//go:build linux && cgo

// A plain `go install` turns cgo on, and package net would then need a C library that the probe's images lack.

//go:debug netdns=go

package main

// #cgo LDFLAGS: -static
import "C"
