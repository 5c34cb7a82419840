package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/rejectfile"
	"github.com/millrace/millrace/repository"
)

// pageBytes ends a page of long records early.
const pageBytes = 8 << 20

// reject is one with what it takes to mend it.
type reject struct {
	api.Reject
	stored job.Pending
}

// Rejects implements [api.Rejects].
//
// Each step has two sections: its parked partitions, then its records. A cursor
// is the number of a section, and a place in that.
func (s *Service) Rejects(ctx context.Context, id int64, query api.RejectQuery) (api.RejectPage, error) {
	page := api.RejectPage{Rejects: []api.Reject{}}
	store, e, err := s.newest(ctx, id)
	if err != nil {
		return page, err
	}
	number, place, _ := strings.Cut(query.After, ":")
	section, err := strconv.ParseUint(number, 10, 16)
	if query.After == "" {
		err = nil
	}
	for size := 0; err == nil && int(section/2) < len(e.Steps); {
		room := min(query.Limit-len(page.Rejects), 100)
		if room == 0 || size > pageBytes {
			page.Next = fmt.Sprint(section, ":", place)
			break
		}
		read := recordPage
		if section%2 == 0 {
			read = partitionPage
		}
		var more []api.Reject
		if more, place, err = read(ctx, store, job.LaneQuery{Instance: e.Instance, Step: e.Steps[section/2].Name, Limit: room}, place); place == "" {
			section++
		}
		for _, r := range more {
			page.Rejects, size = append(page.Rejects, r), size+len(r.Raw)
		}
	}
	if _, malformed := errors.AsType[*strconv.NumError](err); malformed || errors.Is(err, job.ErrCursor) {
		err = api.Mistakef("expected the `next` of the page before, and not %.40q", query.After)
	}
	return page, err
}

func partitionPage(ctx context.Context, store *repository.Store, query job.LaneQuery, from string) (_ []api.Reject, next string, err error) {
	if query.Status = job.Parked; from != "" {
		if query.From, err = strconv.Atoi(from); err != nil {
			return nil, "", err
		}
	}
	_, lanes, err := store.Lanes(ctx, query)
	if len(lanes) == query.Limit {
		next = strconv.Itoa(lanes[len(lanes)-1].Partition.Index + 1)
	}
	return each(lanes, func(l job.Lane) api.Reject {
		return api.Reject{Step: query.Step, Kind: api.ParkedPartition, Place: l.Partition.Name, Reason: l.Reason, Records: l.Counts.Read - l.Checkpoint.Counts.Read}
	}), next, err
}

func recordPage(ctx context.Context, store *repository.Store, query job.LaneQuery, from string) ([]api.Reject, string, error) {
	pending, next, err := operatorOn(store).RejectPage(ctx, query.Instance, query.Step, from, query.Limit)
	return each(pending, func(p job.Pending) api.Reject { return showReject(query.Step, p) }), next, err
}

// backlogsOf returns what each step of an instance has set aside, given its last execution.
func backlogsOf(ctx context.Context, store *repository.Store, e job.Execution) (backlogs []job.Backlog, _ error) {
	for _, step := range e.Steps {
		backlog, err := operatorOn(store).Backlog(ctx, e.Instance, step.Name)
		if err != nil {
			return nil, err
		}
		backlogs = append(backlogs, backlog)
	}
	return backlogs, nil
}

// recordsOf yields the backlogs' records. A parked partition is not among them: it is mended in its input.
func recordsOf(ctx context.Context, backlogs []job.Backlog) iter.Seq2[reject, error] {
	return func(yield func(reject, error) bool) {
		for _, backlog := range backlogs {
			for pending, err := range backlog.Rejects(ctx) {
				if !yield(reject{showReject(backlog.Step, pending), pending}, err) || err != nil {
					return
				}
			}
		}
	}
}

func showReject(step string, p job.Pending) api.Reject {
	raw := rejectfile.Raw(p)
	r := api.Reject{
		ID: rejectfile.ID(p), Step: step, Kind: api.SkippedRecord, Place: p.Origin.Place, Phase: p.Phase, Class: p.Class,
		Reason: rejectfile.Text(p.Reason), Raw: rejectfile.Text(raw),
	}
	if p.Parked {
		r.Kind = api.ParkedRecord
	}
	if !utf8.Valid(raw) {
		r.RawBytes = raw
	}
	return r
}

// Mend stores the raw form under each reject's ID, of all or of none.
func (s *Service) Mend(ctx context.Context, id int64, raws map[string]string) (api.Mended, error) {
	return s.mend(ctx, id, maps.Clone(raws), func(raw, _ string) string { return raw })
}

// mend stores those that differ from the rejects', once restore has been applied. It empties raws.
func (s *Service) mend(ctx context.Context, id int64, raws map[string]string, restore func(raw, stored string) string) (api.Mended, error) {
	store, e, err := s.newest(ctx, id)
	if err != nil {
		return api.Mended{}, err
	}
	backlogs, err := backlogsOf(ctx, store, e)
	if err != nil {
		return api.Mended{}, err
	}
	var mends []job.Mend
	for r, err := range recordsOf(ctx, backlogs) {
		if err != nil {
			return api.Mended{}, err
		}
		if len(raws) == 0 {
			break
		}
		raw, listed := raws[r.ID]
		delete(raws, r.ID)
		switch raw = restore(raw, r.Raw); {
		case !listed || raw == r.Raw:
		case raw == "":
			return api.Mended{}, api.Mistakef("the column raw of %s is empty; to leave a record as it is, delete its row", r.ID)
		default:
			mends = append(mends, job.Mend{Key: r.stored.Key, RejectID: job.RejectID{Lane: r.stored.Lane, Record: r.stored.Record}, Raw: []byte(raw)})
		}
	}
	for id := range raws {
		return api.Mended{}, api.Mistakef("%.80q is none of the rejects that wait for a rerun; export them again with `master rejects %d --export FILE`", id, e.ID)
	}
	action := actionOf(ctx, "mend", e.Name, e.ID, fmt.Sprint("records: ", len(mends)))
	return api.Mended{Mended: len(mends)}, audited(ctx, store, action, func(*string) error { return store.Mend(ctx, mends) })
}
