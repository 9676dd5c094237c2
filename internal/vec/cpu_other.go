//go:build !amd64 || noasm

package vec

func assembly() []instructionSet { return nil }
