package controller

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

const (
	cookieName  = "millrace_session"
	sessionLife = 12 * time.Hour
	// userHeader is where a program may say for whom it acts, escaped as a URL's query is.
	userHeader = "Millrace-User"
	maxName    = 64
)

// role is what a caller may do. Each may do what those before it may.
type role int

const (
	anyone role = iota
	reader
	operator
)

func (r role) String() string { return [...]string{"anyone", "reader", "operator"}[r] }

// caller is who has sent a request. Nothing checks the name.
type caller struct {
	role role
	name string
	// session is the digest of its cookie, if it came with one.
	session string
}

func unauthorized(text string) error {
	return api.Problemf(http.StatusUnauthorized, api.ReasonUnauthorized, "%s", text)
}

// digest is keyed with a role's token, so the repository holds nothing that
// signs anyone in, and a new token ends the sessions of the old one.
func (s *Server) digest(r role, cookie string) string {
	mac := hmac.New(sha256.New, []byte(s.tokenOf(r)))
	mac.Write([]byte(cookie))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *Server) tokenOf(r role) string {
	if r == operator {
		return s.config.Token
	}
	return s.config.ReadToken
}

// roleOf checks a token, in a time that tells nothing of the right one.
func (s *Server) roleOf(r *http.Request, token string) (role, error) {
	address := s.addressOf(r)
	v := s.visitors.of(address)
	v.trying.Lock()
	defer v.trying.Unlock()
	if v.wrongTokens.Tokens() < 1 {
		return anyone, api.Problemf(http.StatusTooManyRequests, api.ReasonRateLimit, "too many wrong tokens have come from this address; wait for %s", wrongTokenInterval)
	}
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	for _, candidate := range []role{operator, reader} {
		if right := sha256.Sum256([]byte(s.tokenOf(candidate))); hmac.Equal(given[:], right[:]) && s.tokenOf(candidate) != "" {
			return candidate, nil
		}
	}
	v.wrongTokens.Allow()
	s.log.Warn("a wrong token was refused", "address", address)
	return anyone, unauthorized("the token is wrong")
}

func (s *Server) identify(r *http.Request) (who caller, err error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		name, _ := url.QueryUnescape(r.Header.Get(userHeader)) // a malformed one is none
		who.name = fmt.Sprintf("%.*s", maxName, name)
		who.role, err = s.roleOf(r, token)
		return who, err
	}
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return who, unauthorized("sign in, or send the token as Authorization: Bearer")
	}
	for _, who.role = range []role{operator, reader} {
		var open bool
		who.session = s.digest(who.role, cookie.Value)
		if who.name, open, err = s.store.Session(r.Context(), who.session); open && s.tokenOf(who.role) != "" || err != nil {
			return who, err
		}
	}
	return caller{}, unauthorized("the session has ended; sign in again")
}

// authorize finds out who calls, if a route is not for anyone.
func (s *Server) authorize(x *exchange, needed role) (err error) {
	if needed == anyone {
		return nil
	}
	if x.caller, err = s.identify(x.Request); err != nil {
		return err
	}
	if x.caller.role < needed {
		return api.Problemf(http.StatusForbidden, api.ReasonForbidden, "the read-only token does not allow this")
	}
	x.Request = x.WithContext(api.WithActor(x.Context(), s.actorOf(x)))
	return nil
}

func (s *Server) actorOf(x *exchange) api.Actor {
	actor := api.Actor{Name: x.caller.role.String() + " token", Source: "API from " + s.addressOf(x.Request).String()}
	if x.caller.name != "" {
		actor.Name = x.caller.name + " (" + actor.Name + ")"
	}
	if x.caller.session != "" {
		actor.Source = "browser at " + s.addressOf(x.Request).String()
	}
	return actor
}

func (s *Server) signIn(x *exchange) (err error) {
	var body struct {
		Token string `json:"token"`
		Name  string `json:"name"`
	}
	if err := x.readJSON(&body); err != nil {
		return err
	}
	if utf8.RuneCountInString(body.Name) > maxName {
		return api.Mistakef("a name may have up to %d characters", maxName)
	}
	if x.caller.role, err = s.roleOf(x.Request, body.Token); err != nil {
		return err
	}
	cookie := rand.Text()
	x.caller.name, x.caller.session = strings.TrimSpace(body.Name), s.digest(x.caller.role, cookie)
	if err := s.record(x, "sign in"); err != nil {
		return err
	}
	if err := s.store.OpenSession(x.Context(), x.caller.session, x.caller.name, sessionLife); err != nil {
		return err
	}
	s.setCookie(x, cookie, int(sessionLife.Seconds()))
	return s.whoAmI(x)
}

func (s *Server) record(x *exchange, action string) error {
	actor := s.actorOf(x)
	_, err := s.store.Record(x.Context(), repository.Action{Actor: actor.Name, Source: actor.Source, Action: action, Outcome: api.Done})
	return err
}

func (s *Server) setCookie(x *exchange, value string, seconds int) {
	http.SetCookie(x.w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: x.TLS != nil || s.config.BehindProxy,
	})
}

func (s *Server) whoAmI(x *exchange) error {
	return x.answer(map[string]string{"role": x.caller.role.String(), "name": x.caller.name, "version": s.config.Version}, nil)
}

func (s *Server) signOut(x *exchange) error {
	if x.caller.session != "" {
		if err := s.store.CloseSession(x.Context(), x.caller.session); err != nil {
			return err
		}
		if err := s.record(x, "sign out"); err != nil {
			return err
		}
	}
	s.setCookie(x, "", -1)
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}
