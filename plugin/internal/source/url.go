package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// urlTimeout bounds one download, from connecting to the last byte.
const urlTimeout = 30 * time.Second

func isURL(name string) bool {
	scheme, _, found := strings.Cut(name, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func (l *loader) url(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("timed out after %s", l.timeout))
	defer cancel()
	name := withoutCredentials(address)
	err := l.download(ctx, name, address)
	// This wrapper repeats the address with its query.
	if urlError, found := errors.AsType[*url.Error](err); found {
		err = urlError.Err
	}
	if err != nil {
		l.fail(name, err, "check the address, or download the file first")
	}
}

func (l *loader) download(ctx context.Context, name, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		// The parser's error may quote part of a password.
		return errors.New("not a valid URL")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return l.add(name, response.Body)
}

// withoutCredentials drops the user, the password and the query, where tokens
// and signatures go. It works on the text, since a malformed URL is printed too.
func withoutCredentials(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	authority := rest
	if _, err := url.Parse(address); err == nil {
		authority = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	rest = rest[strings.LastIndexByte(authority, '@')+1:]
	return scheme + "://" + rest[:strings.IndexAny(rest+"?", "?#")]
}
