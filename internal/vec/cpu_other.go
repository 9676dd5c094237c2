//go:build !(amd64 || arm64) || noasm

package vec

func assembly() []instructionSet { return nil }
