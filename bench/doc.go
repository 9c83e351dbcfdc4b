// Package bench measures cellcast through its public API. It has only tests and benchmarks:
//
//	go test ./bench -run '^$' -bench 'Tick/^zone$' -benchtime 300x -cpu 1
//
// docs/performance.md gives the workload, the method and the figures.
package bench
