package controller

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/time/rate"
)

const noToken = "Authorization: "

func TestEachRouteNeedsItsToken(t *testing.T) {
	s := newSite(t)
	for _, r := range s.routes() {
		line := strings.NewReplacer("{id}", "1", "{job}", "copy").Replace(r.pattern)
		if line == "GET /healthz" || line == "POST /api/v1/session" {
			continue
		}
		s.expect(http.StatusUnauthorized, line, noToken)
		if !strings.HasPrefix(line, "GET") && !strings.HasSuffix(line, "/session") {
			s.expect(http.StatusForbidden, line, "Authorization: Bearer "+readToken)
		}
	}
	s.expect(http.StatusUnauthorized, "GET nothing", noToken)
	s.expect(http.StatusUnauthorized, "GET jobs", "Authorization: Bearer "+token+"x")
	s.expect(http.StatusOK, "GET jobs", "Authorization: bearer "+readToken)
	s.expect(http.StatusOK, "GET /healthz", noToken)
	s.another(func(c *Config) { c.ReadToken = "" }).expect(http.StatusUnauthorized, "GET jobs", "Authorization: Bearer  ")

	page := s.expect(http.StatusOK, "GET /", noToken)
	if policy := page.Header().Get("Content-Security-Policy"); page.Body.String() != "console" || !strings.Contains(policy, "script-src 'self';") {
		t.Errorf("%s under %s", page.Body, policy)
	}
}

func TestASignInHoldsOnEveryControllerUntilItIsEnded(t *testing.T) {
	a := newSite(t)
	b := a.another(func(c *Config) { c.BehindProxy = true })
	signIn := func(s *site, token string) (*http.Cookie, string) {
		cookie := must(http.ParseSetCookie(s.expect(http.StatusOK, `POST session {"token": "`+token+`", "name": "night shift"}`, noToken).Header().Get("Set-Cookie")))
		return cookie, "Cookie: " + cookie.Name + "=" + cookie.Value
	}
	cookie, header := signIn(b, token)
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", cookie)
	}
	a.await(a.expect(http.StatusAccepted, `POST executions {"job": "copy"}`, noToken, header, "Sec-Fetch-Site: same-origin"))
	contains(t, a.expect(http.StatusOK, "GET audit?limit=1", noToken, header), "night shift (operator token)", "browser at")
	a.another(func(c *Config) { c.Token = "a-new-token" }).expect(http.StatusUnauthorized, "GET session", noToken, header)

	const purge = `POST purge {"olderThan": "0"}`
	a.expect(http.StatusForbidden, purge, noToken, header, "Sec-Fetch-Site: cross-site")
	a.expect(http.StatusForbidden, purge, noToken, header, "Sec-Fetch-Site: same-site")
	a.expect(http.StatusForbidden, purge, noToken, header, "Origin: http://localhost:9")
	a.expect(http.StatusUnsupportedMediaType, purge, noToken, header, "Content-Type: text/plain")
	a.expect(http.StatusOK, `POST purge {"olderThan": "9d"}`, "Content-Type: application/x-www-form-urlencoded") // as curl -d sends it

	a.expect(http.StatusNoContent, "DELETE session", noToken, header)
	b.expect(http.StatusUnauthorized, "GET session", noToken, header)

	_, header = signIn(a, readToken)
	contains(t, b.expect(http.StatusOK, "GET session", noToken, header), "reader")
	b.expect(http.StatusForbidden, purge, noToken, header)
}

func TestOnlyKnownHostNamesAreAnswered(t *testing.T) {
	s := newSite(t).another(func(c *Config) { c.Hosts = []string{"Batch.test"} })
	for host, status := range map[string]int{
		"localhost:8420": 200, "127.0.0.1:8420": 200, "[::1]:8420": 200, "batch.test.": 200, "other.test": 421, "localhost.other.test": 421,
	} {
		s.expect(status, "GET jobs", "Host: "+host)
		s.expect(status, "GET /", "Host: "+host)
	}
}

func TestAnAddressThatSendsWrongTokensOrTooMuchMustWait(t *testing.T) {
	s := newSite(t).another(func(c *Config) { c.BehindProxy = true })
	from := func(address string) (*visitor, string) {
		return s.visitors.of(netip.MustParseAddr(address)), "X-Forwarded-For: 127.0.0.9, " + address
	}
	guesser, header := from("127.0.0.2")
	guesser.wrongTokens.SetLimit(1e-6) // however slowly the test runs
	for range wrongTokenBurst {
		s.expect(http.StatusUnauthorized, `POST session {"token": "wrong"}`, header)
	}
	s.expect(http.StatusTooManyRequests, "GET jobs", header)

	hasty, header := from("127.0.0.3")
	hasty.requests = rate.NewLimiter(1e-6, 1)
	s.expect(http.StatusOK, "GET jobs", header)
	s.expect(http.StatusTooManyRequests, "GET jobs", header)
	s.expect(http.StatusOK, "GET /healthz", header)

	// Without a proxy, the header is only the client's own word.
	direct := s.another(func(*Config) {})
	if direct.expect(http.StatusOK, "GET jobs", header); direct.visitors.young[netip.MustParseAddr("127.0.0.3")] != nil {
		t.Error("X-Forwarded-For was believed")
	}
}

func TestADrainingControllerLivesButIsNotReady(t *testing.T) {
	s := newSite(t)
	s.service.Drain()
	s.expect(http.StatusOK, "GET /healthz")
	s.expect(http.StatusServiceUnavailable, "GET /healthz?ready")
	s.expect(http.StatusServiceUnavailable, `POST executions {"job": "copy"}`)
}
