package controller

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/millrace/millrace/internal/api"
)

// The limits of one client's address.
const (
	requestsPerSecond = 200
	requestBurst      = 1000
	// maxDelay is how long a request over the rate is held back, before it is refused instead.
	maxDelay = time.Second

	wrongTokenBurst    = 20
	wrongTokenInterval = 6 * time.Second

	// maxVisitors bounds the addresses of one generation.
	maxVisitors = 10_000
)

// admit refuses a request for where it comes from, whatever its token.
func (s *Server) admit(r *http.Request) error {
	if r.URL.Path == "/healthz" && r.URL.RawQuery == "" { // it costs nothing and tells nothing
		return nil
	}
	waiting, cancel := context.WithTimeout(r.Context(), maxDelay)
	defer cancel()
	switch {
	case s.visitors.of(s.addressOf(r)).requests.Wait(waiting) != nil:
		return api.Problemf(http.StatusTooManyRequests, api.ReasonRateLimit, "an address may send up to %d requests a second", requestsPerSecond)
	case !s.knownAs(r.Host):
		return api.Problemf(http.StatusMisdirectedRequest, api.ReasonForbidden, "the controller is not known as %.100q; start it with that name in --hosts", hostOf(r.Host))
	case s.origins.Check(r) != nil:
		return api.Problemf(http.StatusForbidden, api.ReasonForbidden, "a page of another site may not send requests here")
	}
	return nil
}

// knownAs keeps a page out whose own name has been made to lead here. An IP
// address cannot be made to.
func (s *Server) knownAs(hostPort string) bool {
	host := hostOf(hostPort)
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" ||
		slices.ContainsFunc(s.config.Hosts, func(name string) bool { return hostOf(name) == host }) ||
		s.config.Certificate != nil && s.config.Certificate.Leaf.VerifyHostname(host) == nil
}

func hostOf(hostPort string) string {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// IsLoopback reports whether a host, with or without its port, can only be this one.
func IsLoopback(hostPort string) bool {
	address, _ := netip.ParseAddr(hostOf(hostPort))
	return address.IsLoopback() || hostOf(hostPort) == "localhost"
}

// addressOf returns the client's. Only the last entry of X-Forwarded-For is the proxy's own word.
func (s *Server) addressOf(r *http.Request) netip.Addr {
	forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	address, err := netip.ParseAddr(hostOf(strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:])))
	if err != nil || !s.config.BehindProxy {
		address, _ = netip.ParseAddr(hostOf(r.RemoteAddr))
	}
	return address.Unmap()
}

// visitor is what one address has left of its limits.
type visitor struct {
	requests *rate.Limiter
	// trying makes a token's check and its count one step.
	trying      sync.Mutex
	wrongTokens *rate.Limiter
}

// visitors forgets the addresses that have been silent for a whole generation.
type visitors struct {
	mu         sync.Mutex
	young, old map[netip.Addr]*visitor
}

func (v *visitors) of(address netip.Addr) *visitor {
	if address.Is6() { // one host may have all of a network
		address = netip.PrefixFrom(address, 64).Masked().Addr()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if known := v.young[address]; known != nil {
		return known
	}
	one := v.old[address]
	if one == nil {
		one = &visitor{requests: rate.NewLimiter(requestsPerSecond, requestBurst), wrongTokens: rate.NewLimiter(rate.Every(wrongTokenInterval), wrongTokenBurst)}
	}
	if len(v.young)%maxVisitors == 0 {
		v.young, v.old = map[netip.Addr]*visitor{}, v.young
	}
	v.young[address] = one
	return one
}
