package finding

import (
	"crypto/tls"
	"errors"
	"net"
	"net/url"
)

// OfConnection returns the link at which a request to the control plane broke, or "" if it was answered.
func OfConnection(err error) Code {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, unanswered := errors.AsType[*url.Error](err)
	switch {
	case unresolved:
		return APINameUnresolved
	case untrusted || notTLS:
		return APIUntrusted
	case unanswered:
		return APIUnreachable
	}
	return ""
}
