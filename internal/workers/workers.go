// Package workers spreads a stage of the tick over goroutines.
package workers

import "sync"

// Pool runs a function once for each worker, and waits. The caller's goroutine is worker 0.
type Pool struct {
	starts []chan func(worker int)
	done   sync.WaitGroup
}

// New starts count-1 goroutines, which run until [Pool.Close].
func New(count int) *Pool {
	p := &Pool{starts: make([]chan func(int), count-1)}
	for i := range p.starts {
		start := make(chan func(int), 1)
		p.starts[i] = start
		go func() {
			for job := range start {
				job(i + 1)
				p.done.Done()
			}
		}()
	}
	return p
}

// Count returns the number of workers.
func (p *Pool) Count() int { return len(p.starts) + 1 }

// Run calls job on every worker.
func (p *Pool) Run(job func(worker int)) {
	p.done.Add(len(p.starts))
	for _, start := range p.starts {
		start <- job
	}
	job(0)
	p.done.Wait()
}

// Close ends the goroutines. The pool must not run again.
func (p *Pool) Close() {
	for _, start := range p.starts {
		close(start)
	}
}

// Share returns a worker's part of the items. The parts are in order, so results joined by worker are in the same
// order whatever the number of workers.
func Share[T any](p *Pool, worker int, items []T) []T {
	return items[len(items)*worker/p.Count() : len(items)*(worker+1)/p.Count()]
}
