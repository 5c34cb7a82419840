// Package redisbus is the transport's bus on Redis Streams.
//
//	millrace:{QUEUE}:work           stream of offers, read by the group "slaves"
//	millrace:{QUEUE}:reply:SESSION  stream from slaves to one step's master
//	millrace:{QUEUE}:inbox:SLAVE    list from masters to one slave
//	millrace:{QUEUE}:slaves         hash of the slaves' cards
//
// Every key expires unless it is in use, and every entry is deleted once read.
package redisbus

import (
	"context"
	"errors"
	"strings"
	"time"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/wire"
)

const (
	group = "slaves"
	// block is how long a read waits. Nothing else can end a blocked read.
	block = time.Second
	// sessionLife is how long slaves go on for a master that has died.
	sessionLife = 15 * time.Second
	// keyLife is how long the queue and inboxes outlive their last use.
	keyLife = 30 * time.Second
	// repliesPerRead bounds a master's memory, as a reply may hold a chunk.
	repliesPerRead = 16
	// maxEntryBytes leaves room for a step's definition beside the largest message.
	maxEntryBytes = transport.MaxMessageBytes + 16<<20
)

// Bus is a [transport.Bus].
type Bus struct {
	client redis.UniversalClient
	prefix string
}

var _ transport.Bus = (*Bus)(nil)

// Close ends the connections.
func (b *Bus) Close() error { return b.client.Close() }

func (b *Bus) work() string                { return b.prefix + "work" }
func (b *Bus) reply(session string) string { return b.prefix + "reply:" + session }
func (b *Bus) inbox(slave string) string   { return b.prefix + "inbox:" + slave }

// add returns the arguments that add a frame to a stream.
func add(stream string, frame transport.Frame, mustExist bool) (*redis.XAddArgs, error) {
	head, err := wire.Marshal(&frame)
	values := []any{"frame", head}
	if len(frame.Data) > 0 {
		values = append(values, "data", frame.Data)
	}
	return &redis.XAddArgs{Stream: stream, NoMkStream: mustExist, Values: values}, err
}

// decode returns the zero frame for what is no frame.
func decode(head, data string) transport.Frame {
	var frame transport.Frame
	if len(head)+len(data) > maxEntryBytes {
		return frame
	}
	if err := wire.Unmarshal(view(head), &frame); err == nil && frame.Version == transport.Version {
		frame.Data = view(data)
		return frame
	}
	var header transport.Header
	if err := wire.Unmarshal(view(head), &header); err != nil || header.Version == transport.Version {
		return transport.Frame{}
	}
	return transport.Frame{Header: header}
}

// view spares a copy of each chunk. The client has made the string for us alone.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func entriesOf(streams []redis.XStream) []transport.Entry {
	var entries []transport.Entry
	for _, stream := range streams {
		for _, message := range stream.Messages {
			head, _ := message.Values["frame"].(string)
			data, _ := message.Values["data"].(string)
			entries = append(entries, transport.Entry{ID: message.ID, Frame: decode(head, data)})
		}
	}
	return entries
}

// await returns what a blocking read returns, or leaves it behind when ctx ends.
func await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		if errors.Is(o.err, redis.Nil) {
			o.err = nil
		}
		return o.value, o.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// sessionError reads the answer to an XADD whose stream must exist.
func sessionError(err error) error {
	if errors.Is(err, redis.Nil) {
		return transport.ErrNoSession
	}
	return err
}

// Enqueue implements [transport.MasterBus].
func (b *Bus) Enqueue(ctx context.Context, offers []transport.Frame) ([]string, error) {
	tx := b.client.TxPipeline()
	added := make([]*redis.StringCmd, len(offers))
	for i, offer := range offers {
		args, err := add(b.work(), offer, false)
		if err != nil {
			return nil, err
		}
		added[i] = tx.XAdd(ctx, args)
	}
	tx.PExpire(ctx, b.work(), keyLife)
	if cmds, err := tx.Exec(ctx); err != nil {
		for _, cmd := range cmds {
			if cause := cmd.Err(); cause != nil && !redis.IsExecAbortError(cause) {
				return nil, cause // EXECABORT does not say why
			}
		}
		return nil, err
	}
	entries := make([]string, len(offers))
	for i, cmd := range added {
		entries[i] = cmd.Val()
	}
	return entries, nil
}

// probe keeps the entries, which may be large, on the server. Without the
// group, all that exists is queued: slaves create it at the stream's start.
var probe = redis.NewScript(`
local standings = {}
for i = 2, #ARGV do
  local standing = 2
  if #redis.call('XRANGE', KEYS[1], ARGV[i], ARGV[i]) > 0 then
    local pending = redis.pcall('XPENDING', KEYS[1], ARGV[1], ARGV[i], ARGV[i], 1)
    standing = (type(pending) == 'table' and #pending > 0) and 1 or 0
  end
  standings[i - 1] = standing
end
return standings`)

// Probe implements [transport.MasterBus].
func (b *Bus) Probe(ctx context.Context, entries []string) ([]transport.Standing, error) {
	args := []any{group}
	for _, entry := range entries {
		args = append(args, entry)
	}
	numbers, err := probe.Run(ctx, b.client, []string{b.work()}, args...).Int64Slice()
	standings := make([]transport.Standing, len(numbers))
	for i, n := range numbers {
		standings[i] = transport.Standing(n)
	}
	return standings, err
}

// Withdraw implements [transport.MasterBus].
func (b *Bus) Withdraw(ctx context.Context, entries, slaves []string) error {
	pipe := b.client.Pipeline()
	b.remove(ctx, pipe, entries...)
	for _, slave := range slaves {
		pipe.Del(ctx, b.inbox(slave))
	}
	_, err := pipe.Exec(ctx)
	return err
}

// remove deletes before it acknowledges, so that no entry ever looks queued
// that will not be delivered.
func (b *Bus) remove(ctx context.Context, pipe redis.Pipeliner, entries ...string) {
	if len(entries) > 0 {
		pipe.XDel(ctx, b.work(), entries...)
		pipe.XAck(ctx, b.work(), group, entries...)
	}
}

// Tick implements [transport.MasterBus].
func (b *Bus) Tick(ctx context.Context, tick transport.Frame) error {
	args, err := add(b.reply(tick.Session), tick, !tick.Reset)
	if err != nil {
		return err
	}
	pipe := b.client.Pipeline() // a full Redis would refuse a whole transaction
	added := pipe.XAdd(ctx, args)
	pipe.PExpire(ctx, args.Stream, sessionLife)
	pipe.PExpire(ctx, b.work(), keyLife)
	_, err = pipe.Exec(ctx)
	return sessionError(b.overdraw(ctx, err, added, args.Stream, sessionLife))
}

// Replies implements [transport.MasterBus]. Reading from the start, and not
// from the last ID, is right even after a failover to a server whose clock is behind.
func (b *Bus) Replies(ctx context.Context, session string, consumed []string) ([]transport.Entry, error) {
	streams, err := await(ctx, func() ([]redis.XStream, error) {
		pipe := b.client.Pipeline()
		if len(consumed) > 0 {
			pipe.XDel(ctx, b.reply(session), consumed...)
		}
		read := pipe.XRead(ctx, &redis.XReadArgs{Streams: []string{b.reply(session), "0"}, Count: repliesPerRead, Block: block})
		_, err := pipe.Exec(ctx)
		return read.Val(), err
	})
	return entriesOf(streams), err
}

// Tell implements [transport.MasterBus].
func (b *Bus) Tell(ctx context.Context, frame transport.Frame) error {
	head, err := wire.Marshal(&frame)
	if err != nil {
		return err
	}
	pipe := b.client.Pipeline()
	pushed := pipe.RPush(ctx, b.inbox(frame.Slave), head)
	pipe.PExpire(ctx, b.inbox(frame.Slave), keyLife)
	_, err = pipe.Exec(ctx)
	return b.overdraw(ctx, err, pushed, b.inbox(frame.Slave), keyLife)
}

// End implements [transport.MasterBus].
func (b *Bus) End(ctx context.Context, session string) error {
	return b.client.Del(ctx, b.reply(session)).Err()
}

// Take implements [transport.SlaveBus].
func (b *Bus) Take(ctx context.Context, slave string) (transport.Entry, error) {
	streams, err := await(ctx, func() ([]redis.XStream, error) {
		return b.client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: slave, Streams: []string{b.work(), ">"}, Count: 1, Block: block,
		}).Result()
	})
	if redis.HasErrorPrefix(err, "NOGROUP") || redis.HasErrorPrefix(err, "UNBLOCKED") {
		// The queue is new, has expired or was flushed.
		pipe := b.client.Pipeline()
		created := pipe.XGroupCreateMkStream(ctx, b.work(), group, "0")
		pipe.PExpire(ctx, b.work(), keyLife)
		_, err = pipe.Exec(ctx)
		if err = b.overdraw(ctx, err, created, b.work(), keyLife); err != nil && strings.Contains(err.Error(), "BUSYGROUP") {
			err = nil
		}
	}
	if entries := entriesOf(streams); len(entries) > 0 {
		return entries[0], nil
	}
	return transport.Entry{}, err
}

// Answer implements [transport.SlaveBus].
func (b *Bus) Answer(ctx context.Context, entry string, frame transport.Frame) error {
	pipe := b.client.Pipeline()
	answer := redis.NewStringCmd(ctx)
	if frame.Kind != "" {
		args, err := add(b.reply(frame.Session), frame, true)
		if err != nil {
			return err
		}
		answer = pipe.XAdd(ctx, args)
	}
	b.remove(ctx, pipe, entry)
	_, _ = pipe.Exec(ctx) // an entry that stays is withdrawn by its master, or expires
	return sessionError(b.overdraw(ctx, answer.Err(), answer, b.reply(frame.Session), sessionLife))
}

// Reply implements [transport.SlaveBus].
func (b *Bus) Reply(ctx context.Context, frame transport.Frame) error {
	args, err := add(b.reply(frame.Session), frame, true)
	if err != nil {
		return err
	}
	added := b.client.XAdd(ctx, args)
	return sessionError(b.overdraw(ctx, added.Err(), added, args.Stream, sessionLife))
}

// Listen implements [transport.SlaveBus].
func (b *Bus) Listen(ctx context.Context, slave string) (transport.Frame, error) {
	popped, err := await(ctx, func() ([]string, error) { return b.client.BLPop(ctx, block, b.inbox(slave)).Result() })
	if len(popped) != 2 {
		return transport.Frame{}, err
	}
	return decode(popped[1], ""), nil
}

// leave keeps a consumer that has entries pending: without it they would look
// queued, and never be delivered.
var leave = redis.NewScript(`
redis.call('DEL', KEYS[2])
if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) == 0 then
  redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])
end
return 0`)

// Leave implements [transport.SlaveBus].
func (b *Bus) Leave(ctx context.Context, slave string) error {
	return leave.Run(ctx, b.client, []string{b.work(), b.inbox(slave)}, group, slave).Err()
}
