package cli

import (
	"fmt"
	"io"
	"sync"
)

// Printer writes whole lines, from any goroutine.
type Printer struct {
	Out   io.Writer
	mutex sync.Mutex
}

// Printf writes a line. A game goes on if nobody reads its output, so a failure is ignored.
func (p *Printer) Printf(format string, values ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_, _ = fmt.Fprintf(p.Out, format+"\n", values...)
}
