package host

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// A process is frozen after so many beats in a row without a sign of life.
// Beats are counted, not timed, so a host that was frozen misses only one.
const (
	beat        = time.Second
	silentBeats = 8
)

// watch ends a process that shows no sign of life, at its start or later.
func (p *process) watch() {
	var worked uint64
	for silent := 0; silent < silentBeats; {
		ctx, cancel := context.WithTimeout(p.life, beat)
		answered := p.answers(ctx)
		<-ctx.Done()
		cancel()
		if p.life.Err() != nil {
			return
		}
		// Work counts as life: native code can keep an interpreter from answering.
		before := worked
		if worked = cpuTime(p.child.pid()); answered || worked != before {
			silent = 0
		} else {
			silent++
		}
	}
	select {
	case <-p.ready:
		p.end(fmt.Errorf("was frozen for %s, and was killed", silentBeats*beat))
	default:
		p.end(fmt.Errorf("sent no handshake for %s, and was killed; %s", silentBeats*beat, notPlugin))
	}
}

func (p *process) answers(ctx context.Context) bool {
	select {
	case <-p.ready:
	case <-ctx.Done():
		return false
	}
	err := p.ping(ctx)
	if status.Code(err) == codes.Unavailable {
		p.end(errLost)
	}
	return err == nil
}

// ping succeeds on any answer, even that there is no health service.
func (p *process) ping(ctx context.Context) error {
	_, err := health.NewHealthClient(p.conn).Check(ctx, &health.HealthCheckRequest{Service: plugin.GRPCServiceName})
	if code := status.Code(err); code == codes.Unimplemented || code == codes.NotFound {
		return nil
	}
	return err
}
