package jobspec

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/wire"
)

// title names an artifact among those of all roles.
func (a named) title() string { return fmt.Sprintf("%s %q", a.Role, a.Name) }

func (b *blueprint) artifacts(ctx context.Context) []named {
	return b.Maker.within(ctx, slices.Concat(b.Chunked, b.Hooked))
}

// define returns the blueprint as it travels to slaves, with the versions that this process has.
func (b *blueprint) define(ctx context.Context) ([]byte, error) {
	sent := *b
	sent.Versions = map[string]string{}
	for _, a := range b.artifacts(ctx) {
		if a.Version != "" {
			sent.Versions[a.title()] = a.Version
		}
	}
	return wire.Marshal(&sent)
}

// checkVersions keeps a slave from giving a share of the records other results than the rest.
func (b *blueprint) checkVersions(ctx context.Context) error {
	for _, a := range b.artifacts(ctx) {
		if masters := b.Versions[a.title()]; masters != "" && a.Version != "" && a.Version != masters {
			return fmt.Errorf("its %s has the version %q, and the master's has %q; start both with the same, "+
				"and during an upgrade give each version its own --queue", a.title(), a.Version, masters)
		}
	}
	return nil
}
