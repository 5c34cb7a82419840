package redisbus

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// evenIfFull runs the command in ARGV[2:], and gives KEYS[1] a life of ARGV[1]
// milliseconds unless it has one.
var evenIfFull = redis.NewScript(`#!lua flags=allow-oom
local result = redis.pcall(unpack(ARGV, 2))
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'NX')
return result`)

// overdraw returns err, the outcome of cmd on key. If that is a full Redis's
// refusal, it runs cmd again past the limit.
//
// Only offers wait for room. They may be what fills Redis, and they leave it
// only while slaves can answer. What else is sent is bounded by the tasks in flight.
func (b *Bus) overdraw(ctx context.Context, err error, cmd redis.Cmder, key string, life time.Duration) error {
	if !redis.IsOOMError(err) {
		return err
	}
	return evenIfFull.Run(ctx, b.client, []string{key}, append([]any{life.Milliseconds()}, cmd.Args()...)...).Err()
}
