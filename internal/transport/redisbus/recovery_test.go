package redisbus

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/transport"
)

func expect(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestRunOutlivesTheLossOfAllData(t *testing.T) {
	t.Parallel()
	for name, wipe := range map[string]func(*testing.T, *testserver.Redis) error{
		"flush":   func(t *testing.T, r *testserver.Redis) error { return admin(t, r).FlushAll(t.Context()).Err() },
		"restart": func(_ *testing.T, r *testserver.Redis) error { r.Kill(); return r.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			server := testserver.NewRedis(t)
			startSlave(t, server.URL())
			losses, err := startMaster(t, server.URL()).run(40, 1000, func() { expect(t, wipe(t, server)) })
			if err != nil || len(losses) == 0 || strings.Contains(fmt.Sprint(losses), "died") {
				t.Errorf("the run ended with %v, having lost %q", err, losses)
			}
		})
	}
}

// Offers wait for room. All else gets through, since that is what makes room.
func TestFullRedisRefusesOnlyOffers(t *testing.T) {
	t.Parallel()
	server := testserver.NewRedis(t, "maxmemory-policy noeviction")
	bus, ctx := open(t, server.URL()), t.Context()
	lot := []transport.Frame{frameOf(transport.KindOffer, 1), frameOf(transport.KindOffer, 2)}
	ids, err := bus.Enqueue(ctx, lot)
	check(t, err)
	check(t, bus.client.ConfigSet(ctx, "maxmemory", "1").Err())

	if _, err := bus.Enqueue(ctx, lot); err == nil || !strings.Contains(err.Error(), "maxmemory") {
		t.Errorf("a lot for a full Redis: %v", err)
	}
	createSession(t, bus)
	if entry := take(t, bus); entry.ID != ids[0] {
		t.Fatalf("took %+v", entry)
	}
	check(t, errorOf(bus.Probe(ctx, ids)))
	check(t, bus.Answer(ctx, ids[0], frameOf(transport.KindAccept, 1)))
	check(t, bus.Reply(ctx, frameOf(transport.KindSay, 1)))
	check(t, bus.Tell(ctx, frameOf(transport.KindSay, 1)))
	for _, key := range []string{bus.work(), bus.reply("s"), bus.inbox("a")} {
		if life := bus.client.PTTL(ctx, key).Val(); life <= 0 {
			t.Errorf("%s lives for %d", key, life)
		}
	}
	if entries, err := bus.Replies(ctx, "s", nil); err != nil || len(entries) != 3 {
		t.Errorf("the replies are %+v: %v", entries, err)
	}
	if n := bus.client.XLen(ctx, bus.work()).Val(); n != 1 {
		t.Errorf("the queue holds %d offers", n)
	}
}

func TestFullRedisIsBackPressure(t *testing.T) {
	t.Parallel()
	server := testserver.NewRedis(t, "maxmemory 3mb", "maxmemory-policy noeviction")
	client, m := admin(t, server), startMaster(t, server.URL())
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		// An answer that had to be repeated can come after its offer is seen to be gone.
		if losses, err := m.run(10, 512<<10, nil); err != nil || len(losses) > 2 {
			t.Errorf("the run ended with %v, having lost %q", err, losses)
		}
	})
	eventually(t, "Redis is full", func() bool { return strings.Contains(client.Info(m.ctx, "errorstats").Val(), "OOM") })
	startSlave(t, server.URL())
}

func TestRunOutlivesASentinelFailover(t *testing.T) {
	t.Parallel()
	ctx := contextOf(t)
	primary := testserver.NewRedis(t, "repl-diskless-sync-delay 0")
	replica := testserver.NewRedis(t, "replicaof 127.0.0.1 "+strconv.Itoa(primary.Port))
	replicaClient := admin(t, replica)
	eventually(t, "the replica follows", func() bool { return strings.Contains(replicaClient.Info(ctx).Val(), "master_link_status:up") })
	sentinel := testserver.NewRedis(t, fmt.Sprintf("sentinel monitor main 127.0.0.1 %d 1", primary.Port),
		"sentinel down-after-milliseconds main 1000", "sentinel failover-timeout main 2000")
	watcher := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr()})
	defer watcher.Close()
	eventually(t, "the Sentinel knows the replica", func() bool {
		replicas := watcher.Replicas(ctx, "main").Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	})

	address := sentinel.URL() + "?master_name=main"
	startSlave(t, address)
	check(t, errorOf(startMaster(t, address).run(40, 1000, primary.Kill)))
	if role := replicaClient.InfoMap(ctx).Item("Replication", "role"); role != "master" {
		t.Errorf("the replica's role is %q", role)
	}
}

func TestClusterRoutesToTheQueuesNode(t *testing.T) {
	t.Parallel()
	ctx := contextOf(t)
	var nodes [2]*testserver.Redis
	var clients [2]*redis.Client
	for i := range nodes {
		gossip, err := testserver.FreePort()
		check(t, err)
		nodes[i] = testserver.NewRedis(t, "cluster-enabled yes", "cluster-port "+strconv.Itoa(gossip))
		clients[i] = admin(t, nodes[i])
		check(t, clients[i].ClusterAddSlotsRange(ctx, i*8192, i*8192+8191).Err())
		check(t, clients[0].Do(ctx, "cluster", "meet", "127.0.0.1", nodes[i].Port, gossip).Err())
	}
	for _, client := range clients {
		eventually(t, "the Cluster is up", func() bool { return strings.Contains(client.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	other := nodes[1-clients[0].ClusterKeySlot(ctx, "{q}").Val()/8192].URL()
	if err := open(t, other).Check(ctx); err == nil || !strings.Contains(err.Error(), "cluster=true") {
		t.Errorf("a Cluster node without the option: %v", err)
	}
	exercise(t, other+"?cluster=true")
}

// exercise makes every call of a bus, also those whose failure a run would hide.
func exercise(t *testing.T, address string) {
	t.Helper()
	bus, ctx := open(t, address), t.Context()
	check(t, bus.Check(ctx))
	ids, err := bus.Enqueue(ctx, []transport.Frame{frameOf(transport.KindOffer, 1)})
	check(t, err)
	take(t, bus)
	if standings, err := bus.Probe(ctx, ids); err != nil || standings[0] != transport.Taken {
		t.Fatalf("the offer is %v: %v", standings, err)
	}
	check(t, bus.Withdraw(ctx, ids, []string{"a"}))
	check(t, bus.Leave(ctx, "a"))
	check(t, bus.End(ctx, "s"))
	startSlave(t, address)
	startMaster(t, address).runSmoothly(t, nil)
}
