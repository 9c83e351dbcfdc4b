package prediction_test

import (
	"testing"

	"github.com/cellcast/cellcast/internal/testrun"
)

func TestMain(m *testing.M) { testrun.Busy(m) }
