// Package viewer serves pprof's web interface for one profile, to this machine only.
package viewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"
)

// Options say how to serve.
type Options struct {
	// Browser asks for the page to be opened, if there is a display or $BROWSER is set.
	Browser bool
	// Log takes pprof's warnings.
	Log io.Writer
}

// Listen takes a port of the loopback interface; for 0, a free one.
func Listen(port uint16) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("%w: choose another --port, or leave it out for a free one", err)
	}
	return listener, nil
}

// Serve shows the profile until ctx ends. Its first page is the flame graph.
func Serve(ctx context.Context, listener net.Listener, p *profile.Profile, options Options) error {
	// Left to itself, pprof would read our command line, and symbolize from a program that may have been rebuilt.
	return driver.PProf(&driver.Options{
		Flagset: newFlags("-http", listener.Addr().String(), "-symbolize", "none", "recording"),
		Fetch:   fetcher{p},
		UI:      console{options},
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			server := &http.Server{Handler: pages(args.Handlers), ReadHeaderTimeout: time.Minute}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	})
}

type pages map[string]http.Handler

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A web site can point its own name at 127.0.0.1, and would then be let read the program's source.
	// Any port will do, for the sake of ssh -L.
	host := (&url.URL{Host: r.Host}).Hostname()
	if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		http.Error(w, "open this page as localhost or 127.0.0.1", http.StatusForbidden)
		return
	}
	page, ok := p[r.URL.Path]
	if !ok {
		page = http.NotFoundHandler()
	}
	page.ServeHTTP(w, r)
}

type fetcher struct{ profile *profile.Profile }

// Fetch names no source, which keeps pprof from saving a copy in the home folder.
func (f fetcher) Fetch(string, time.Duration, time.Duration) (*profile.Profile, string, error) {
	return f.profile, "", nil
}

// console is a driver.UI that asks nothing, and passes on only warnings.
type console struct{ Options }

func (c console) PrintErr(args ...any)              { fmt.Fprintln(c.Log, "proflib:", fmt.Sprint(args...)) }
func (console) Print(...any)                        {}
func (console) ReadLine(string) (string, error)     { return "", io.EOF }
func (console) IsTerminal() bool                    { return false }
func (console) SetAutoComplete(func(string) string) {}

// WantBrowser is false on a cluster's login node, where a browser would only print errors or take the terminal.
func (c console) WantBrowser() bool {
	return c.Browser && os.Getenv("BROWSER")+os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
}
