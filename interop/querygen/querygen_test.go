package querygen

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASeedGivesOneSuite(t *testing.T) {
	assert.Equal(t, Generate(1), Generate(1))
	assert.NotEqual(t, Generate(1).Setup, Generate(2).Setup)
}

func TestEveryFunctionAndOperatorIsCalled(t *testing.T) {
	assert.Empty(t, Unreached(Generate(1).Queries))
}
