package redisbus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/transport"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contextOf bounds a test that would hang.
func contextOf(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 35*time.Second)
	t.Cleanup(cancel)
	return artifact.WithLogger(ctx, slog.New(slog.NewTextHandler(t.Output(), nil)))
}

// eventually polls a server, which has no event to wait for.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until ", what)
		}
	}
}

func open(t *testing.T, address string) *Bus {
	t.Helper()
	bus, err := Open(address, "q")
	check(t, err)
	t.Cleanup(func() { _ = bus.Close() })
	return bus
}

func admin(t *testing.T, server *testserver.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// eachServer runs test on a real server and on the embedded one.
func eachServer(t *testing.T, test func(t *testing.T, address string)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) { test(t, testserver.NewRedis(t).URL()) })
	t.Run("embedded", func(t *testing.T) {
		server, err := Embed()
		check(t, err)
		t.Cleanup(server.Close)
		test(t, server.URL)
	})
}

// adder's task is offered a number and data, and told another number. It
// answers with the data and then with the sum, so it uses every kind of key.
type adder struct{}

func (adder) Artifacts(context.Context, []byte) (chunk.Artifacts, error) { return nil, nil }
func (adder) Close() error                                               { return nil }

func (adder) Serve(ctx context.Context, task *transport.Task) (transport.Message, error) {
	var a, b int
	data, err := task.Receive(ctx, &a)
	if err == nil {
		err = task.Send(ctx, transport.Message{Data: data})
	}
	if err == nil {
		_, err = task.Receive(ctx, &b)
	}
	return transport.Message{Body: a + b}, err
}

// startSlave returns a function that drains the slave and waits for it.
func startSlave(t *testing.T, address string) (drain func()) {
	slave := &transport.Slave{Bus: open(t, address), Name: chunk.NewKey(), Slots: 2, Factory: adder{}, Services: []transport.Service{
		{Name: "add", Open: func(*chunk.Step) transport.Worker { return adder{} }},
	}}
	ctx := contextOf(t)
	draining, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { slave.Run(ctx, draining) })
	t.Cleanup(running.Wait)
	return func() {
		stop()
		running.Wait()
	}
}

// master has an adder's tasks done.
type master struct {
	*transport.Master
	ctx     context.Context
	session string
}

func startMaster(t *testing.T, address string) master {
	t.Helper()
	bus, ctx, step := open(t, address), contextOf(t), &chunk.Step{Key: chunk.NewKey()}
	m, err := transport.Open(ctx, func(context.Context) (transport.MasterBus, error) { return bus, nil }, "add", step)
	check(t, err)
	t.Cleanup(m.Close)
	return master{m, ctx, step.Key}
}

// add has one task done, and calls midway while a slave holds it.
func (m master) add(n int, data []byte, midway func()) error {
	calls, err := m.Offer(m.ctx, transport.Offer{Message: transport.Message{Body: n, Data: data}})
	if err != nil {
		return err
	}
	call, sum := calls[0], 0
	defer call.Close()
	echo, err := call.Receive(m.ctx, new(any))
	if err != nil {
		return err
	}
	midway()
	_ = call.Send(m.ctx, transport.Message{Body: 1000}) // Receive tells what became of it
	if _, err = call.Receive(m.ctx, &sum); err == nil && (sum != n+1000 || !bytes.Equal(echo, data)) {
		err = fmt.Errorf("task %d came back as %d, with %d of %d bytes", n, sum, len(echo), len(data))
	}
	return err
}

// run has count tasks of size bytes done, eight at a time, and offers again
// those that are lost. It calls midway once, from the middle task.
func (m master) run(count, size int, midway func()) (losses []string, err error) {
	var mu sync.Mutex
	var tasks errgroup.Group
	tasks.SetLimit(8)
	for n := range count {
		hook := func() {}
		if n == count/2 && midway != nil {
			hook = sync.OnceFunc(midway)
		}
		tasks.Go(func() error {
			for {
				err := m.add(n, bytes.Repeat([]byte{byte(n)}, size), hook)
				if _, lost := errors.AsType[*chunk.LostError](err); !lost {
					return err
				}
				mu.Lock()
				losses = append(losses, err.Error())
				mu.Unlock()
			}
		})
	}
	err = tasks.Wait()
	return losses, err
}

// runSmoothly is run, with nothing lost.
func (m master) runSmoothly(t *testing.T, midway func()) {
	t.Helper()
	if losses, err := m.run(40, 1000, midway); err != nil || losses != nil {
		t.Fatalf("the run ended with %v, having lost %q", err, losses)
	}
}

func keysOf(t *testing.T, bus *Bus) []string {
	t.Helper()
	keys, err := bus.client.Keys(t.Context(), "*").Result()
	check(t, err)
	slices.Sort(keys)
	return keys
}
