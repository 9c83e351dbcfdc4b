package cluster_test

import (
	"testing"

	"github.com/cellcast/cellcast/internal/testrun"
)

func TestMain(m *testing.M) { testrun.Waiting(m, 6) }
