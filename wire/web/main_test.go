//go:build !js

package web_test

import (
	"testing"

	"github.com/cellcast/cellcast/internal/testrun"
)

func TestMain(m *testing.M) { testrun.Waiting(m, 4) }
