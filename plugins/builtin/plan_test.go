package builtin_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/decider"
	"github.com/millrace/millrace/plugins/partitioner"
	"github.com/millrace/millrace/plugins/property"
)

// plan returns the values of each partition in the order of their keys.
func (s *site) plan(ref plugins.Ref, gridSize int) string {
	p, err := create[artifact.Partitioner](s, plugins.RolePartitioner, ref)
	s.must(err)
	partitions, err := p.Partition(s.ctx, gridSize)
	if err != nil {
		return err.Error()
	}
	var plan string
	for _, partition := range partitions {
		var values []string
		for _, key := range partition.Keys() {
			if value, _ := partition.Text(key); key != "content" { // a file's hash
				values = append(values, strings.TrimPrefix(value, s.dir))
			}
		}
		plan += fmt.Sprint(values)
	}
	if namer, ok := p.(artifact.PartitionNameProvider); ok {
		names, err := namer.PartitionNames(s.ctx, partitions)
		s.must(err)
		plan += " " + strings.Join(names, " ")
	}
	return filepath.ToSlash(plan)
}

func TestRange(t *testing.T) {
	s := siteWith(t)
	s.equal(s.plan(partitioner.Range(0, 9), 3), "[0 3][4 6][7 9]")
	s.equal(s.plan(partitioner.Range(-1, 0), 4), "[-1 -1][0 0]")
	s.equal(s.plan(partitioner.Range(1, 0), 4), "")
	s.equal(s.plan(partitioner.Range(math.MinInt64, math.MaxInt64), 2), "[-9223372036854775808 -1][0 9223372036854775807]")
	s.equal(s.plan(partitioner.Range(math.MinInt64, math.MaxInt64), 0), "[-9223372036854775808 9223372036854775807]")
	s.mistaken(plugins.RolePartitioner, partitioner.Range(9, 1), "to")
}

func TestFiles(t *testing.T) {
	s := siteWith(t, "in/b.csv.gz", "in/a.csv", "more/a.csv")
	files := func(allowMissing bool, paths ...property.Path) plugins.Ref {
		return partitioner.Files(partitioner.FilesConfig{Path: paths, AllowMissing: allowMissing})
	}
	s.equal(s.plan(files(false, "more/a.csv", "*/*"), 1), "[/more/a.csv a.csv a][/in/a.csv a.csv a][/in/b.csv.gz b.csv.gz b] more/a.csv in/a.csv in/b.csv.gz")
	s.equal(s.plan(files(true, "none/*"), 1), " ")
	if got := s.plan(files(false, "none/*"), 1); !strings.Contains(got, "no input file") {
		t.Errorf("got %s", got)
	}
}

func TestList(t *testing.T) {
	s := siteWith(t)
	s.variables = map[string]string{"day": "monday", "env.KEY": "hunter2"}
	list := func(count *int, partitions ...property.Map[string]) plugins.Ref {
		return partitioner.List(partitioner.ListConfig{Partitions: partitions, Count: count})
	}
	day := property.Map[string]{{Key: "day", Value: "${day}"}, {Key: "n", Value: "010"}}
	s.equal(s.plan(list(nil), 4), "[]")
	s.equal(s.plan(list(nil, nil, day), 4), "[][monday 010]")
	s.equal(s.plan(list(new(3), day), 1), "[monday 010][][]")
	s.equal(s.plan(list(new(1), nil, day), 4), "[]")
	s.mistaken(plugins.RolePartitioner, list(new(-1)), "count")
	s.mistaken(plugins.RolePartitioner, list(nil, day, property.Map[string]{{Key: "key", Value: "x${env.KEY}"}}), "partitions.1.key")
}

func TestValue(t *testing.T) {
	s := siteWith(t)
	h, err := create[artifact.Hook](s, plugins.RoleDecider, decider.Value("${verdict:-PAY}"))
	s.must(err)
	reply, err := h.Handle(s.ctx, artifact.Event{Moment: artifact.Decide})
	s.must(err)
	s.equal(reply.Text, "PAY")
}
