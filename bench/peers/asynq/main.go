// Command asynq runs the ledger job with a task for each row: asynq REDIS INPUT OUTPUT.
//
// Client and server share this process, and a handler writes its row straight
// to the output. So, unlike Millrace, it sends no result back through Redis,
// and keeps neither checkpoints nor the order of rows.
package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"golang.org/x/sync/errgroup"
)

const (
	taskType = "ledger:charge"
	// concurrency is that of the example in asynq's README. As many goroutines enqueue.
	concurrency = 10
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: asynq REDIS INPUT OUTPUT")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(url, input, output string) error {
	redis, err := asynq.ParseRedisURI(url)
	if err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	w := &worker{out: csv.NewWriter(file)}
	if err := w.out.Write([]string{"id", "account", "booked", "amount", "currency", "fee", "memo"}); err != nil {
		return err
	}
	// By default, a server that finds the queue empty would sleep for a second.
	server := asynq.NewServer(redis, asynq.Config{Concurrency: concurrency, TaskCheckInterval: 5 * time.Millisecond, LogLevel: asynq.WarnLevel})
	if err := server.Start(w); err != nil {
		return err
	}
	defer server.Shutdown()
	if err := enqueue(asynq.NewClient(redis), input, &w.pending); err != nil {
		return err
	}
	w.pending.Wait()
	w.out.Flush()
	return errors.Join(w.out.Error(), file.Close())
}

func enqueue(client *asynq.Client, path string, pending *sync.WaitGroup) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := csv.NewReader(file)
	if _, err := in.Read(); err != nil {
		return err
	}
	var calls errgroup.Group
	calls.SetLimit(concurrency)
	for {
		row, err := in.Read()
		if errors.Is(err, io.EOF) {
			return calls.Wait()
		}
		if err != nil {
			return err
		}
		pending.Add(1)
		calls.Go(func() error {
			payload, err := json.Marshal(row)
			if err == nil {
				_, err = client.Enqueue(asynq.NewTask(taskType, payload, asynq.MaxRetry(0)))
			}
			return err
		})
	}
}

type worker struct {
	pending sync.WaitGroup
	mu      sync.Mutex
	out     *csv.Writer
}

func (w *worker) ProcessTask(_ context.Context, task *asynq.Task) error {
	defer w.pending.Done()
	var row []string
	if err := json.Unmarshal(task.Payload(), &row); err != nil {
		return err
	}
	cents, err := strconv.ParseInt(strings.Replace(row[3], ".", "", 1), 10, 64)
	if err != nil || cents == 0 {
		return err
	}
	fee, sign := (max(cents, -cents)*15+500)/1000, ""
	if cents < 0 && fee > 0 {
		sign = "-"
	}
	row[4] = strings.ToUpper(row[4])
	row = slices.Insert(row, 5, fmt.Sprintf("%s%d.%02d", sign, fee/100, fee%100))
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(row)
}
