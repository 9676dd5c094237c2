//go:build !((linux || darwin) && (amd64 || arm64)) || static

package mpi

import "errors"

func load(string) (*library, error) {
	return nil, errors.New("this build of reef cannot load MPI; use one for Linux or macOS, built without the tag static")
}
