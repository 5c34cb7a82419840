// Package simulation tests remote chunking and remote partitioning in virtual
// time. Masters, slaves, lanes and the ledger are real; Redis, the repository
// and the target are in memory, and fail as a seed decides.
//
// A seed fixes the step, the faults' rates and the schedule of crashes, but not
// the order in which Go runs goroutines. So repeat one that has failed:
//
//	go test ./internal/simulation -run TestSchedules -seed 17 -count 100
//
// With -seed, a failure shows the log of all processes. -schedules N tries N seeds.
package simulation
