// Package cli is the command-line handling that the examples share.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Main runs a program, whose context ends at the first Ctrl-C. A second one kills it. An error is one line and exit 1.
func Main(name string, run func(ctx context.Context, arguments []string, out io.Writer) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// Parse reads the flags. It prints their list only for -help, so that a mistake stays one line.
func Parse(flags *flag.FlagSet, arguments []string, out io.Writer) error {
	flags.SetOutput(io.Discard)
	err := flags.Parse(arguments)
	switch {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(out)
		flags.Usage()
	case err != nil:
		return fmt.Errorf("%w; -help lists the flags", err)
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag; -help lists the flags", flags.Arg(0))
	}
	return err
}

// InRange returns an error that names the flag unless its value is from least to most.
func InRange[T ~int | ~int64 | ~float64](name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("-%s is %v, and must be from %v to %v", name, value, least, most)
}
