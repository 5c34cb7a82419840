//go:build linux

package e2e

import (
	"encoding/json"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// riskService is the warehouse example's service. It is rate-limited, and holds
// back the orders that a test has not admitted, which lets it place its faults.
type riskService struct {
	*httptest.Server
	limiter *rate.Limiter

	mu       sync.Mutex
	admitted func(order int) bool
	changed  chan struct{}
	// held counts the calls that wait, by their path.
	held map[string]int
	// keys holds those that have been scored.
	keys               map[string]bool
	refused, abandoned int
}

type riskOrder struct{ Key, Customer, Amount string }

func riskOf(customer, amount string) uint32 { return crc32.ChecksumIEEE([]byte(customer+amount)) % 100 }

func newRiskService(t *testing.T) *riskService {
	s := &riskService{
		limiter: rate.NewLimiter(rate.Every(10*time.Millisecond), 2), changed: make(chan struct{}),
		admitted: func(int) bool { return true }, held: map[string]int{}, keys: map[string]bool{},
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *riskService) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *riskService) admit(admitted func(order int) bool) {
	s.locked(func() {
		close(s.changed)
		s.admitted, s.changed = admitted, make(chan struct{})
	})
}

func (s *riskService) holds(path string) (held bool) {
	s.locked(func() { held = s.held[path] > 0 })
	return held
}

func (s *riskService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var orders []riskOrder
	if err := json.NewDecoder(r.Body).Decode(&orders); err != nil || len(orders) == 0 {
		http.Error(w, "expected orders", http.StatusBadRequest)
		return
	}
	id, _, _ := strings.Cut(orders[0].Key, "@")
	first, _ := strconv.Atoi(id)
	if !s.await(r, first) {
		return
	}
	s.locked(func() {
		if !s.limiter.Allow() {
			s.refused++
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		risks := make([]uint32, len(orders))
		for i, o := range orders {
			risks[i], s.keys[o.Key] = riskOf(o.Customer, o.Amount), true
		}
		_ = json.NewEncoder(w).Encode(risks) // the caller may have been killed
	})
}

// await reports whether the order was admitted before its caller gave up.
func (s *riskService) await(r *http.Request, order int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[r.URL.Path]++
	defer func() { s.held[r.URL.Path]-- }()
	for !s.admitted(order) {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		if s.mu.Lock(); r.Context().Err() != nil {
			s.abandoned++
			return false
		}
	}
	return true
}
