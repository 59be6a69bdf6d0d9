package main

import (
	"io"
	"strings"
	"testing"
)

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"--mode=audit":             "must be enforce or warn",
		"--listen=127.0.0.1":       "missing port",
		"--listen=127.0.0.1:0":     "from 1 to 65535",
		"--listen=127.0.0.1:70000": "from 1 to 65535",
		"--cert-lifetime=1s":       "at least 10s",
		"--cert-dir=tls --name=a":  "--name is for the webhook's own certificates",
		"serve":                    `unexpected argument "serve"`,
	} {
		if _, err := parseFlags(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
