package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/protocol"
	"github.com/millrace/millrace/plugins/property"
)

// program is one executable, and the process that runs it at present.
type program struct {
	folder *Folder
	path   string

	mu      sync.Mutex
	current *process
	// sum is the executable's checksum at its first start.
	sum string
}

func newProgram(folder *Folder, path string) *program { return &program{folder: folder, path: path} }

// running returns a process that is ready for calls, started anew if need be.
func (g *program) running(ctx context.Context) (*process, error) {
	p, err := g.latest()
	if err != nil {
		return nil, fault.Fatal.Errorf("plugin %s was not started: %w", g.path, err)
	}
	select {
	case <-p.ready:
		return p, nil
	case <-p.gone:
		return nil, p.obituary
	case <-ctx.Done():
		return nil, fault.Interrupted.Wrap(ctx.Err())
	}
}

func (g *program) latest() (*process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.current == nil || g.current.life.Err() != nil {
		if err := cmp.Or(verify(g.path), g.pin()); err != nil {
			return nil, err
		}
		p := newProcess(g.folder.life, g.folder.config, g.path)
		if err := g.folder.supervise(p.keep); err != nil {
			return nil, err
		}
		g.current = p
	}
	return g.current, nil
}

// pin keeps a relaunch from running other code under the versions that are known.
func (g *program) pin() error {
	sum, err := checksum(g.path)
	if err != nil {
		return err
	}
	if g.sum == "" {
		g.sum = sum
	} else if sum != g.sum {
		return errors.New("it has been replaced since this master or slave first ran it; start that anew")
	}
	return nil
}

// artifacts asks the plugin what it offers.
func (g *program) artifacts(ctx context.Context) ([]plugins.Artifact, error) {
	p, err := g.running(ctx)
	if err != nil {
		return nil, err
	}
	defer p.within(promptly, "did not list its artifacts")()
	infos, err := call(ctx, remote{process: p}, protocol.Describe, none{}, checkInfos)
	if err != nil {
		p.end(errUnusable)
		return nil, err
	}
	artifacts := make([]plugins.Artifact, len(infos))
	for i, info := range infos {
		info.Version = cmp.Or(info.Version, fmt.Sprintf("sha256:%.12s", g.sum))
		artifacts[i] = plugins.Artifact{Info: info, New: func(ctx context.Context, properties property.Value) (any, error) {
			return g.create(ctx, info, properties)
		}}
	}
	return artifacts, nil
}

func (g *program) create(ctx context.Context, info plugins.Info, properties property.Value) (any, error) {
	if err := property.CheckKeys(properties, info.Properties); err != nil {
		return nil, err
	}
	order := protocol.Order{Role: info.Role, Name: info.Name, Properties: properties, Scope: artifact.ScopeOf(ctx)}
	i, made, err := g.instantiate(ctx, order)
	if err != nil {
		return nil, err
	}
	proxy, err := g.proxyFor(i, order, made)
	if err != nil {
		_ = i.Close() // the flaw says more
		return nil, i.faulty(string(protocol.New), err)
	}
	return proxy, nil
}

// instantiate makes an instance, which is shown the contexts in ctx.
func (g *program) instantiate(ctx context.Context, order protocol.Order) (instance, protocol.Made, error) {
	p, err := g.running(ctx)
	if err != nil {
		return instance{}, protocol.Made{}, err
	}
	i := instance{remote: remote{process: p, id: p.nextID(), title: title(plugins.Info{Role: order.Role, Name: order.Name})}}
	order.States = protocol.StatesOf(ctx)
	made, err := call(ctx, i.remote, protocol.New, order, checkMade)
	if i.takes = made.Takes; err != nil {
		_ = i.Close() // it may exist, if the call was cancelled
	}
	return i, made, err
}

// proxyFor gives an instance the interfaces of its role.
func (g *program) proxyFor(i instance, order protocol.Order, made protocol.Made) (any, error) {
	if _, ok := hookRoles[order.Role]; ok {
		return g.hookFor(i, order, made.Moments)
	}
	switch order.Role {
	case plugins.RoleReader:
		return &reader{partitioner: partitioner{i}}, nil
	case plugins.RoleProcessor:
		return &processor{instance: i}, nil
	case plugins.RoleWriter:
		return writerFor(i, made.Writer)
	case plugins.RolePartitioner:
		return partitioner{i}, nil
	}
	return nil, fmt.Errorf("this version of Millrace cannot run a %s in a plugin", order.Role)
}
