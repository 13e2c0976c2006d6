package console

import (
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// With Trusted Types and no policy, a browser refuses to parse any string as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other web pages from using the listener through a visitor's browser.
func guard(hosts []string, next http.Handler) http.Handler {
	if name, err := os.Hostname(); err == nil {
		hosts = append(slices.Clip(hosts), strings.ToLower(name))
	}
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		unsafe := *r // the check lets any GET pass, and even a search is not for other pages to start
		unsafe.Method = http.MethodPost
		switch {
		case !isOwnHost(r.Host, hosts):
			writeError(w, refuse(http.StatusForbidden, "This listener does not answer to the host %.100q. Add it to ottla.http.allowed.hosts.", r.Host))
		case !followsLink(r) && origins.Check(&unsafe) != nil:
			writeError(w, refuse(http.StatusForbidden, "Requests from other web pages are refused."))
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost is false of any name that a stranger could point at this machine (DNS rebinding).
func isOwnHost(host string, own []string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.Contains(own, host)
}

func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" && !strings.HasPrefix(r.URL.Path, "/console/")
}
